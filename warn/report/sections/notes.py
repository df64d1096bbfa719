"""The notes: how to read the bulletin and its map, and how far to trust it."""

from collections.abc import Sequence
from itertools import pairwise

from warn.maps.words import MapWords
from warn.report.language import capital, one_line
from warn.report.phrases import Phrases

NAMES_IN_A_NOTE = 5


def dateline(phrases: Phrases) -> str:
    """When it was issued, and how old its data was then."""
    words, _ = phrases.words, phrases.words.gettext
    origin, today = phrases.forecast.origin, phrases.briefing.issued_at.date()
    age = (today - phrases.history.panel.calendar.last_day(origin)).days
    data = _("Data to %(period)s", period=words.period(origin))
    if age > 0:
        data += " (" + _("%(days)s earlier", days=words.days(age)) + ")"
    return _("Issued %(day)s", day=words.day(today)) + " · " + data


def bulletin_notes(phrases: Phrases) -> list[str]:
    """The few notes that a bulletin needs. The site has all of them."""
    has_warning = any(change.kind == "forecast" for change in phrases.edition.changes)
    return [*_on_forecasts(phrases, has_warning), _on_classes(phrases), _on_sources(phrases)]


def site_notes(phrases: Phrases) -> list[str]:
    _, forecast, calm = phrases.words.gettext, phrases.forecast, phrases.history.calm
    notes = {
        _on_classes(phrases): True,
        _(
            "Thresholds have a floor, so that a few cases in a quiet district are not an outbreak."
        ): forecast.scale.floor,
        _("A district stays on alert until %(number)s reports in a row are lower.", number=calm): calm > 1,
        _(
            "Usual is the count for this time of year in an ordinary year, learned from earlier years."
        ): phrases.is_count,
        _(
            "An area's usual can be well above the sum of its districts', because in any year some of them have "
            "an outbreak."
        ): phrases.is_count,
        _(
            "Cases are reported late, so the newest counts will grow. Figures marked ≈ (purple in the charts) "
            "estimate the full count from earlier delays. A count that is still far from complete can raise a "
            "district's class, but not lower it."
        ): phrases.history.completed.remainders,
    }
    return [*(note for note, applies in notes.items() if applies), *_on_forecasts(phrases, True), _on_sources(phrases)]


def _on_classes(phrases: Phrases) -> str:
    return f"{_unit(phrases)}. {'; '.join(_class_ranges(phrases))}."


def _on_forecasts(phrases: Phrases, has_warning: bool) -> list[str]:
    _, chance = phrases.words.gettext, phrases.needed_chance
    notes = {
        _("A warning needs a chance of only %(chance)s, so some will not come true.", chance=chance): has_warning,
        _("Expected is the middle forecast. The likely range should hold 8 outcomes in 10."): (
            phrases.forecast.prediction.quantiles is not None
        ),
    }
    return [note for note, applies in notes.items() if applies]


def _on_sources(phrases: Phrases) -> str:
    words, _, model = phrases.words, phrases.words.gettext, phrases.forecast.plan.model
    sources = words.series(list(dict.fromkeys(one_line(source.label) for source in phrases.briefing.job.sources)))
    said = _("Model: %(model)s. Data: %(sources)s.", model=one_line(model.name), sources=sources)
    if phrases.situation.outlooks and not model.gives_outlook:
        return said + " " + _("The areas' forecasts come from the ensemble model.")
    return said


def source_credits(phrases: Phrases) -> list[tuple[str, str]]:
    """The text and the link that each source asks for."""
    return list(dict.fromkeys(source.credit for source in phrases.briefing.job.sources if source.credit))


def map_words(phrases: Phrases) -> MapWords:
    words, _ = phrases.words, phrases.words.gettext
    periods = phrases.forecast.periods
    last = words.short_period(periods[-1])
    if phrases.briefing.is_elapsed(periods[-1]):
        title = _("Highest class: latest report, or estimate to %(period)s", period=last)
    else:
        title = _("Highest class: latest report, or forecast to %(period)s", period=last)
    return MapWords(
        title=title,
        classes=tuple(_class_ranges(phrases)),
        smoothed=_("The same classes, smoothed between districts"),
        expected_level=_("Expected level, on average over the forecast"),
        highest_chance=_("Greatest chance of the highest class"),
        expected_class=_("Expected class, on average over the forecast"),
        multiples=_("Times the highest threshold:"),
        priority=_("Priority"),
        some_marked=_("Only the worst are marked"),
        unit=_unit(phrases),
        no_data=capital(_("no data")),
        escalated=_("Moved up, or forecast to"),
        interpolation=_("Interpolated between districts (kriging). Faded where uncertain."),
        percent=words.percent,
        number=words.number,
    )


def map_notes(phrases: Phrases, locations: Sequence[str]) -> list[str]:
    """Where the map may seem to disagree with the text."""
    _, geography, notes = phrases.words.gettext, phrases.briefing.geography, []
    if missing := [phrases.name(place) for place in locations if geography and place in geography.unmatched]:
        names = phrases.words.first_few(missing, NAMES_IN_A_NOTE)
        notes.append(_("Not on the map, as their place is not known: %(names)s.", names=names))
    return notes


def why_no_map(phrases: Phrases) -> str:
    _, geography = phrases.words.gettext, phrases.briefing.geography
    if geography is None:
        return _("There is no map, because the boundary file could not be used.")
    if not geography.centres:
        return _("There is no map, because no boundaries or coordinates were given for the districts.")
    return _("There is no map, because it could not be drawn.")


def _unit(phrases: Phrases) -> str:
    return phrases.history.scale.method.unit(phrases.words.gettext) or phrases.value_heading


def _class_ranges(phrases: Phrases) -> list[str]:
    """Each class with its thresholds as the job states them."""
    _, scale = phrases.words.gettext, phrases.history.scale
    limits = [phrases.words.number(threshold, 6) for threshold in scale.method.thresholds]
    endemic = scale.scheme == "endemic"
    ranges = [_("up to %(value)s", value=limits[0]) if endemic else _("under %(value)s", value=limits[0])]
    ranges += [_("%(lower)s to %(upper)s", lower=lower, upper=upper) for lower, upper in pairwise(limits)]
    # Outside the endemic scheme the first threshold belongs to the class above it.
    ranges.append(
        _("over %(value)s", value=limits[-1]) if endemic or len(limits) > 1 else _("%(value)s or more", value=limits[0])
    )
    return [f"{capital(phrases.badges[rank].name)}: {text}" for rank, text in enumerate(ranges)]
