"""The lists of districts that follow the cards."""

from collections import Counter
from collections.abc import Sequence

from warn.core.risk.scale import NO_CLASS
from warn.history import Status
from warn.report.moves import later_report, observation_of, worst_first
from warn.report.phrases import Phrases
from warn.report.sections.boundary_changes import inherited_history
from warn.report.view import Badge, Listing
from warn.rule.changes import Change


class DistrictLists:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases, self._words, self._districts = phrases, phrases.words, phrases.followed.districts
        self._counts = Counter(now.rank for now in self._districts if now.is_reporting)

    def tally(self) -> list[tuple[Badge, str]]:
        """How many districts are in each class by their latest report, the highest class first."""
        phrases, number, counts = self._phrases, self._words.number, self._counts
        gaps = [
            (phrases.badge(None), counts[NO_CLASS]),
            (phrases.badges[NO_CLASS], len(self._districts) - counts.total()),
        ]
        classes = [(phrases.badges[rank], number(counts[rank])) for rank in reversed(range(len(phrases.classes)))]
        return classes + [(badge, number(count)) for badge, count in gaps if count]

    def highest(self) -> list[str]:
        """How many districts are in the highest class that has any, unless that is the lowest."""
        counts = {rank: count for rank, count in self._counts.items() if rank > 0}
        return [
            self._words.ngettext(
                "%(count)s district is classed %(risk)s",
                "%(count)s districts are classed %(risk)s",
                counts[rank],
                risk=self._phrases.badges[rank].name,
            )
            for rank in sorted(counts)[-1:]
        ]

    def already(self, changes: Sequence[Change]) -> list[Listing]:
        """The districts on alert, by alert level. Those whose rise is this edition's news are left out."""
        phrases, listings = self._phrases, {}
        told = {(c.location, phrases.rank_of(c.after)) for c in changes if c.kind in ("observed", "worsening")}
        for now in sorted(
            self._districts, key=lambda now: (-now.level, now.location in phrases.situation.dismissed, -now.likely)
        ):
            location, latest, rank = now.location, now.latest, now.level
            if latest and now.is_reporting and rank > 0 and (location, rank) not in told:
                if rank not in listings:
                    listings[rank] = Listing(phrases.badges[rank].name, [], phrases.badges[rank])
                if location not in phrases.situation.dismissed and not listings[rank].actions:
                    listings[rank].actions.extend(phrases.actions(rank))
                facts = [phrases.with_full_count(latest), *phrases.remarks(latest), *phrases.marked(now)]
                if latest.rank != rank and not latest.so_far:
                    facts.append(phrases.words.gettext("now %(risk)s", risk=phrases.class_of(latest).name))
                listings[rank].entries.append(f"{phrases.name(location)} ({'; '.join(facts)})")
        return list(listings.values())

    def standing(self, changes: Sequence[Change]) -> list[Listing]:
        """Earlier warnings, except those that this edition gives as news."""
        phrases = self._phrases
        told = {change.location for change in changes if change.kind == "forecast"}
        untold = {now.location for now in self._districts} - told
        waiting = [change for change in phrases.briefing.review.standing if change.location in untold]
        listings: dict[str | None, Listing] = {}
        for change in worst_first(phrases.situation, waiting):
            badge = phrases.badge(change.after)
            entry = f"{phrases.name(change.location)} ({', '.join(phrases.time_and_chance(change))})"
            listings.setdefault(change.after, Listing(badge.name, [], badge)).entries.append(entry)
        return list(listings.values())

    def falls(self, changes: Sequence[Change]) -> list[Listing]:
        words, _ = self._words, self._words.gettext
        listings: dict[str, Listing] = {}
        for change in sorted((c for c in changes if c.kind == "fall"), key=lambda c: c.period):
            before, after = self._phrases.badge(change.before), self._phrases.badge(change.after)
            heading = _("From %(before)s to %(after)s", before=before.name, after=after.name)
            heading += f", {words.period(change.period)}"
            entry = self._phrases.name(change.location) + self._phrases.relapse(change)
            listings.setdefault(heading, Listing(heading, [], after)).entries.append(entry)
        return list(listings.values())

    def corrections(self, changes: Sequence[Change]) -> list[str]:
        return [self._correction(change) for change in changes if change.kind == "correction"]

    def unreported(self) -> list[Listing]:
        """Districts with gaps in their data. Their absence from the other lists must not look like safety."""
        phrases, _ = self._phrases, self._words.gettext
        origin = self._words.period(phrases.forecast.origin)
        late = Listing(
            _("No report for %(period)s", period=origin),
            [],
            note=_("Forecast from the last report, shown in brackets."),
        )
        silent = Listing(_("No recent data"), [], note=_("Not forecast. No data does not mean low risk."))
        unclassed = Listing(
            _("Reported, but no class"),
            [],
            note=_("Thresholds need a population, or earlier years of data. No class does not mean low risk."),
        )
        unforecast = Listing(
            _("Reported, but no forecast"), [], note=_("The model has too little data for a forecast.")
        )
        has_forecast = (phrases.forecast.ranks != NO_CLASS).any(axis=1)
        for now in self._districts:
            name, latest, classed = phrases.name(now.location), now.latest, now.classed
            if latest is None or classed is None:
                silent.entries.append(name)
            elif now.is_reporting and now.rank == NO_CLASS:
                unclassed.entries.append(f"{name} ({phrases.with_full_count(latest)})")
            elif latest.period < phrases.forecast.origin:
                entry = f"{name} ({self._words.short_period(classed.period)}, {phrases.class_of(classed).name})"
                (late if has_forecast[now.row] else silent).entries.append(entry)
            elif not has_forecast[now.row]:
                unforecast.entries.append(name)
        return [listing for listing in (late, silent, unclassed, unforecast) if listing.entries]

    def _correction(self, change: Change) -> str:
        phrases, words, _ = self._phrases, self._words, self._words.gettext
        before, observation = phrases.badge(change.before).name, observation_of(phrases.situation, change)
        if observation is None or (change.after is None and not observation.borrowed):
            text = _("announced as %(before)s, but the report was withdrawn.", before=before)
        elif change.after == change.before:
            text = _("announced as worsening, but the count was revised down. It is %(before)s.", before=before)
        elif change.after is None:
            text = _("announced as %(before)s, but revised data is under the borrowed thresholds.", before=before)
        else:
            after = words.risk(change.after)
            text = _("announced as %(before)s, but revised data makes it %(after)s.", before=before, after=after)
        if observation and (change.after or observation.borrowed):
            text += " " + _("Reported: %(amount)s.", amount=phrases.amount(observation))
        if observation and observation.status == Status.SHARED_OUT:
            text = " ".join([text, *inherited_history(phrases, change.location)])
        # A correction of the past must not be taken for an all-clear.
        if later := later_report(phrases.situation, change):
            text += " " + phrases.latest(later)
        return f"{phrases.name(change.location)}, {words.period(change.period)}: {text}"
