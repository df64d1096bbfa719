"""The lists of districts that follow the cards."""

from collections import Counter
from collections.abc import Sequence

from warn.bulletin.cards import worst_first
from warn.bulletin.phrases import Phrases
from warn.bulletin.view import Badge, Listing
from warn.core.risk.scale import NO_CLASS
from warn.rule.changes import Change


class Rosters:
    def __init__(self, phrases: Phrases, locations: Sequence[str]) -> None:
        self._phrases, self._figures, self._words = phrases, phrases.figures, phrases.words
        self._latest = {location: self._figures.latest(location) for location in locations}
        self._reporting = {
            location: latest
            for location, latest in self._latest.items()
            if latest and not self._figures.is_silent(latest)
        }

    def tally(self) -> list[tuple[Badge, str]]:
        """How many districts are in each class by their latest report, the highest class first."""
        counts = Counter(
            self._reporting[place].level if place in self._reporting else NO_CLASS for place in self._latest
        )
        return [
            (badge, self._words.number(counts[level]))
            for level, badge in sorted(self._phrases.badges.items(), reverse=True)
            if counts[level] or level != NO_CLASS
        ]

    def highest(self) -> list[str]:
        """How many districts are in the highest class that has any, unless that is the lowest."""
        counts = Counter(latest.level for latest in self._reporting.values() if latest.level > 0)
        return [
            self._words.ngettext(
                "%(count)s district is classed %(risk)s",
                "%(count)s districts are classed %(risk)s",
                counts[level],
                risk=self._phrases.badges[level].name,
            )
            for level in sorted(counts)[-1:]
        ]

    def already(self, changes: Sequence[Change]) -> list[Listing]:
        """The districts above the lowest class, but for those whose rise to their class is this edition's news."""
        phrases, listings = self._phrases, {}
        told = {(c.location, self._figures.level_of(c.after)) for c in changes if c.kind == "observed"}
        for location, latest in sorted(self._reporting.items(), key=lambda item: (-item[1].level, -item[1].value)):
            if latest.level > 0 and (location, latest.level) not in told:
                if latest.level not in listings:
                    badge = phrases.badges[latest.level]
                    listings[latest.level] = Listing(badge.name, [], badge, actions=phrases.actions(latest.level))
                facts = [phrases.value(latest)]
                if latest.period != self._figures.forecast.origin:
                    facts.append(self._words.short_period(latest.period))
                listings[latest.level].entries.append(f"{phrases.name(location)} ({'; '.join(facts)})")
        return list(listings.values())

    def standing(self, changes: Sequence[Change]) -> list[Listing]:
        """Earlier warnings, but for those that this edition gives as news."""
        phrases = self._phrases
        told = {change.location for change in changes if change.kind == "forecast"}
        waiting = [c for c in self._figures.situation.standing if c.location in self._latest and c.location not in told]
        listings: dict[str | None, Listing] = {}
        for change in worst_first(self._figures, waiting):
            badge = phrases.badge(change.after or "")
            entry = f"{phrases.name(change.location)} ({', '.join(phrases.time_and_chance(change))})"
            listings.setdefault(change.after, Listing(badge.name, [], badge)).entries.append(entry)
        return list(listings.values())

    def falls(self, changes: Sequence[Change]) -> list[Listing]:
        words, _ = self._words, self._words.gettext
        listings: dict[str, Listing] = {}
        for change in sorted((c for c in changes if c.kind == "fall"), key=lambda c: c.period):
            before, after = self._phrases.badge(change.before), self._phrases.badge(change.after or "")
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
        """Districts of which less is known than their absence from the lists above would suggest."""
        figures, phrases, _ = self._figures, self._phrases, self._words.gettext
        origin = self._words.period(figures.forecast.origin)
        late = Listing(
            _("No report for %(period)s", period=origin),
            [],
            note=_("Forecast from the last report, shown in brackets."),
        )
        silent = Listing(_("No recent data"), [], note=_("Not forecast. No data does not mean low risk."))
        unclassed = Listing(
            _("Reported, but no class"), [], note=_("Its thresholds need a population, or earlier years of data.")
        )
        unforecast = Listing(
            _("Reported, but no forecast"), [], note=_("The model has too little data for a forecast.")
        )
        has_forecast = (figures.forecast.classes != NO_CLASS).any(axis=1)
        for location, latest in self._latest.items():
            name = phrases.name(location)
            if latest is None:
                silent.entries.append(name)
            elif location in self._reporting and latest.level == NO_CLASS:
                unclassed.entries.append(f"{name} ({phrases.value(latest)})")
            elif latest.period < figures.forecast.origin:
                entry = f"{name} ({self._words.short_period(latest.period)}, {phrases.badges[latest.level].name})"
                (late if has_forecast[figures.rows[location]] else silent).entries.append(entry)
            elif not has_forecast[figures.rows[location]]:
                unforecast.entries.append(name)
        return [listing for listing in (late, silent, unclassed, unforecast) if listing.entries]

    def _correction(self, change: Change) -> str:
        words, _ = self._words, self._words.gettext
        before = words.risk(change.before)
        if change.after is None:
            text = _("announced as %(before)s, but the report was withdrawn.", before=before)
        elif change.after == change.before:
            text = _("still %(before)s, but revised data shows that the rise came earlier.", before=before)
        else:
            text = _(
                "announced as %(before)s, but revised data makes it %(after)s.",
                before=before,
                after=words.risk(change.after),
            )
        if change.after and (reading := self._figures.reading(change.location, change.period)):
            text += " " + _("Reported: %(amount)s.", amount=self._phrases.amount(reading))
        return f"{self._phrases.name(change.location)}, {words.period(change.period)}: {text}"
