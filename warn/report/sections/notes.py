"""The notes: how to read the bulletin and its map, and how far to trust it."""

from collections.abc import Sequence
from itertools import pairwise

from warn.maps.inputs import MapWords
from warn.report.language import capital, one_line
from warn.report.phrases import Phrases
from warn.report.view import RecordSummary

NAMES_IN_A_NOTE = 15


def track_record(phrases: Phrases) -> RecordSummary | None:
    words, _, record = phrases.words, phrases.words.gettext, phrases.figures.situation.track_record
    if record is None:
        return None

    span = {
        "number": words.number(record.forecasts),
        "periods": phrases.span(record.first_period, record.last_period),
    }
    if record.backtest:
        introduction = _(
            "Too few issued forecasts have an outcome yet, so this is a backtest: %(number)s district forecasts "
            "for %(periods)s, each made from earlier data alone.",
            **span,
        )
    else:
        introduction = _("This covers %(number)s issued district forecasts for %(periods)s.", **span)
    if record.rises and len(phrases.figures.forecast.periods) > 1:
        introduction += " " + _("A rise counts once for each forecast that could have foreseen it.")
    rows = [(_("Named the right class"), words.percent(record.right_class), words.percent(record.baseline_right_class))]
    if record.rises:
        rows.append(
            (
                _("Rises that were foreseen"),
                words.share(record.rises_warned, record.rises),
                words.share(record.baseline_rises_warned, record.rises),
            )
        )
    if record.warnings or record.baseline_warnings:
        rows.append(
            (
                _("Warnings that came true"),
                words.share(record.rises_warned, record.warnings),
                words.share(record.baseline_rises_warned, record.baseline_warnings),
            )
        )
    rows.append(
        (_("Forecast error (RPS; lower is better)"), words.number(record.rps, 4), words.number(record.baseline_rps, 4))
    )
    if record.verdict == "unclear":
        verdict = _("So far there is no clear difference between the model and the seasonal baseline.")
    elif record.verdict == "no better":
        verdict = _("The model is doing no better than the seasonal baseline. Treat its forecasts with caution.")
    elif record.rises_warned < record.baseline_rises_warned:
        verdict = _(
            "The model has been more accurate than the seasonal baseline overall, but has foreseen fewer rises."
        )
    else:
        verdict = _("The model has been more accurate than the seasonal baseline.")
    return RecordSummary(introduction, rows, verdict, record.verdict == "better", record.verdict == "no better")


def dateline(phrases: Phrases) -> str:
    """When it was issued, and how old its data was then."""
    words, _, situation = phrases.words, phrases.words.gettext, phrases.figures.situation
    origin, today = situation.forecast.origin, situation.issued_at.date()
    age = (today - situation.panel.calendar.last_day(origin)).days
    data = _("Data to %(period)s", period=words.period(origin))
    if age > 0:
        data += f" ({words.ago(age)})"
    return _("Issued %(day)s", day=words.day(today)) + " · " + data


def reading_notes(phrases: Phrases) -> list[str]:
    words, _, forecast = phrases.words, phrases.words.gettext, phrases.figures.forecast
    classes = "; ".join(_class_ranges(phrases))
    notes = [
        f"{_unit(phrases)}. {classes}.",
        _(
            "A forecast names the highest class that has at least a %(chance)s chance of being reached, so that "
            "rises are not missed. Some warnings will not come true.",
            chance=phrases.needed_chance,
        ),
    ]
    if forecast.scale.floor:
        notes[0] += " " + _("Thresholds have a floor, so that a few cases in a quiet district are not an outbreak.")
    if (calm := phrases.figures.reports.calm) > 1:
        notes.append(_("A district stays on alert until %(number)s reports in a row are lower.", number=calm))
    if forecast.panel.is_count:
        notes.append(
            _(
                "Usual is the count for this time of year in an ordinary year, learned from earlier years. The "
                "priorities' expected cases are averages of the possible outcomes, so they can exceed the middle "
                "forecasts."
            )
        )
    if phrases.figures.reports.completed.pending:
        notes.append(
            _(
                "Cases are reported late, so the newest counts will grow. Figures marked ≈ (purple in the charts) "
                "estimate the full count from earlier delays. A count that is still far from complete can raise a "
                "district's class, but not lower it."
            )
        )
    if forecast.prediction.quantiles is not None:
        notes.append(
            _(
                "The expected number is the middle forecast. The outcome should fall in the likely range "
                "(blue in the charts) 8 times in 10."
            )
        )
    sources = words.series(
        list(dict.fromkeys(one_line(source.label) for source in phrases.figures.situation.job.sources))
    )
    notes.append(_("Model: %(model)s. Data: %(sources)s.", model=one_line(forecast.plan.model.name), sources=sources))
    if phrases.figures.situation.outlooks and not forecast.plan.model.gives_outlook:
        notes.append(_("The areas' forecasts come from the ensemble model."))
    return notes


def source_credits(phrases: Phrases) -> list[tuple[str, str]]:
    """The text and the link that each source asks for."""
    return list(dict.fromkeys(source.credit for source in phrases.figures.situation.job.sources if source.credit))


def map_words(phrases: Phrases) -> MapWords:
    words, _, figures = phrases.words, phrases.words.gettext, phrases.figures
    periods = figures.forecast.periods
    last = words.short_period(periods[-1])
    if figures.is_elapsed(periods[-1]):
        title = _("Highest class: latest report, or estimate to %(period)s", period=last)
    else:
        title = _("Highest class: latest report, or forecast to %(period)s", period=last)
    return MapWords(
        title=title,
        classes=tuple(_class_ranges(phrases)),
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
    _, figures, notes = phrases.words.gettext, phrases.figures, []
    if missing := [phrases.name(place) for place in locations if place in figures.geography.unmatched]:
        names = phrases.words.first_few(missing, NAMES_IN_A_NOTE)
        notes.append(_("Not on the map, as their place is not known: %(names)s.", names=names))
    return notes


def why_no_map(phrases: Phrases) -> str:
    _, situation = phrases.words.gettext, phrases.figures.situation
    if situation.geography is None:
        return _("There is no map, because the boundary file could not be used.")
    if not situation.geography.centres:
        return _("There is no map, because no boundaries or coordinates were given for the districts.")
    return _("There is no map, because it could not be drawn.")


def _unit(phrases: Phrases) -> str:
    _, figures = phrases.words.gettext, phrases.figures
    if figures.situation.scale.scheme == "incidence":
        return _("Cases per 100,000 people, as a yearly rate")
    if figures.situation.scale.scheme == "value":
        return phrases.value_heading
    if figures.forecast.plan.risk.method == "percentile":
        return _("Percentile of the district's earlier years, at the same time of year")
    if figures.forecast.plan.risk.method == "robust":
        return _("Standard deviations above the district's usual level for the time of year")
    return _("Standard deviations above the district's mean for the time of year")


def _class_ranges(phrases: Phrases) -> list[str]:
    """Each class with its thresholds as the job states them."""
    _, scale = phrases.words.gettext, phrases.figures.situation.scale
    limits = [phrases.words.number(threshold, 6) for threshold in scale.thresholds]
    endemic = scale.scheme == "endemic"
    ranges = [_("up to %(value)s", value=limits[0]) if endemic else _("under %(value)s", value=limits[0])]
    ranges += [_("%(lower)s to %(upper)s", lower=lower, upper=upper) for lower, upper in pairwise(limits)]
    # Outside the endemic scheme the first threshold belongs to the class above it.
    ranges.append(
        _("over %(value)s", value=limits[-1]) if endemic or len(limits) > 1 else _("%(value)s or more", value=limits[0])
    )
    return [f"{capital(phrases.badges[rank].name)}: {text}" for rank, text in enumerate(ranges)]
