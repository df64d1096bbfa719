"""The lists of districts that follow the cards."""

from collections import Counter
from collections.abc import Sequence

from warn.core.risk.scale import NO_CLASS
from warn.report.figures import Observation
from warn.report.phrases import Phrases
from warn.report.sections.boundary_changes import inherited_history
from warn.report.sections.cards import worst_first
from warn.report.view import Badge, Listing
from warn.rule.changes import Change


class DistrictLists:
    def __init__(self, phrases: Phrases, locations: Sequence[str]) -> None:
        self._phrases, self._figures, self._words = phrases, phrases.figures, phrases.words
        self._latest = {location: self._figures.latest(location) for location in locations}
        self._reporting = {
            location: latest
            for location, latest in self._latest.items()
            if latest and not self._figures.is_silent(latest)
        }
        self._classed = {place: self._figures.classed(place) or latest for place, latest in self._reporting.items()}

    def tally(self) -> list[tuple[Badge, str]]:
        """How many districts are in each class by their latest report, the highest class first."""
        phrases, number = self._phrases, self._words.number
        counts = Counter(report.rank for report in self._classed.values())
        gaps = [(phrases.badge(None), counts[NO_CLASS]), (phrases.badges[NO_CLASS], len(self._latest) - counts.total())]
        classes = [(phrases.badges[rank], number(counts[rank])) for rank in reversed(range(len(self._figures.classes)))]
        return classes + [(badge, number(count)) for badge, count in gaps if count]

    def highest(self) -> list[str]:
        """How many districts are in the highest class that has any, unless that is the lowest."""
        counts = Counter(report.rank for report in self._classed.values() if report.rank > 0)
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
        phrases, figures, listings = self._phrases, self._figures, {}
        told = {(c.location, figures.rank_of(c.after)) for c in changes if c.kind in ("observed", "worsening")}
        ranks = {location: figures.alert_rank(location) for location in self._reporting}
        worst = sorted(self._reporting.items(), key=lambda item: (-ranks[item[0]], -item[1].likely_value))
        for location, latest in worst:
            if (rank := ranks[location]) > 0 and (location, rank) not in told:
                if rank not in listings:
                    listings[rank] = Listing(
                        phrases.badges[rank].name, [], phrases.badges[rank], actions=phrases.actions(rank)
                    )
                facts = [phrases.with_full_count(latest), *self._remarks(latest, rank)]
                listings[rank].entries.append(f"{phrases.name(location)} ({'; '.join(facts)})")
        return list(listings.values())

    def _remarks(self, latest: Observation, alert_rank: int) -> list[str]:
        _ = self._words.gettext
        is_lower = latest.rank != alert_rank and not latest.is_half_reported
        remarks = {
            self._words.short_period(latest.period): latest.period != self._figures.forecast.origin,
            _("so far"): latest.so_far,
            _("now %(risk)s", risk=self._phrases.class_of(latest).name): is_lower,
            _("borrowed thresholds"): latest.borrowed,
            _("shared out"): latest.shared_out,
        }
        return [remark for remark, applies in remarks.items() if applies]

    def standing(self, changes: Sequence[Change]) -> list[Listing]:
        """Earlier warnings, except those that this edition gives as news."""
        phrases = self._phrases
        told = {change.location for change in changes if change.kind == "forecast"}
        waiting = [c for c in self._figures.situation.standing if c.location in self._latest and c.location not in told]
        listings: dict[str | None, Listing] = {}
        for change in worst_first(self._figures, waiting):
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
            if change.new_thresholds:
                heading += " (" + _("thresholds changed") + ")"
            entry = self._phrases.name(change.location) + self._phrases.relapse(change)
            listings.setdefault(heading, Listing(heading, [], after)).entries.append(entry)
        return list(listings.values())

    def corrections(self, changes: Sequence[Change]) -> list[str]:
        return [self._correction(change) for change in changes if change.kind == "correction"]

    def unreported(self) -> list[Listing]:
        """Districts with gaps in their data. Their absence from the other lists must not look like safety."""
        figures, phrases, _ = self._figures, self._phrases, self._words.gettext
        origin = self._words.period(figures.forecast.origin)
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
        has_forecast = (figures.forecast.ranks != NO_CLASS).any(axis=1)
        for location, latest in self._latest.items():
            name = phrases.name(location)
            if latest is None:
                silent.entries.append(name)
            elif location in self._classed and self._classed[location].rank == NO_CLASS:
                unclassed.entries.append(f"{name} ({phrases.with_full_count(latest)})")
            elif latest.period < figures.forecast.origin:
                last = figures.classed(location) or latest
                entry = f"{name} ({self._words.short_period(last.period)}, {phrases.class_of(last).name})"
                (late if has_forecast[figures.rows[location]] else silent).entries.append(entry)
            elif not has_forecast[figures.rows[location]]:
                unforecast.entries.append(name)
        return [listing for listing in (late, silent, unclassed, unforecast) if listing.entries]

    def _correction(self, change: Change) -> str:
        words, _ = self._words, self._words.gettext
        figures, phrases = self._figures, self._phrases
        before, observation = phrases.badge(change.before).name, figures.observation(change.location, change.period)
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
        if observation and observation.shared_out:
            text = " ".join([text, *inherited_history(phrases, change.location)])
        if later := figures.later(change):  # A correction of the past must not be taken for an all-clear.
            text += " " + phrases.latest(later)
        return f"{phrases.name(change.location)}, {words.period(change.period)}: {text}"
