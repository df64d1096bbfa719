"""The first question: is the area having an epidemic, and how bad will it get?"""

from collections.abc import Iterator

import numpy as np

from warn.core.areas import EPIDEMIC, EVERYWHERE
from warn.core.panel import SILENT_AFTER
from warn.core.risk.unusual import WINDOWS
from warn.history import Observation
from warn.report.language import capital
from warn.report.links import area_page
from warn.report.numbers import roughly
from warn.report.phrases import Phrases
from warn.report.sections.counts import NAMES_IN_A_LINE, deaths_alarm, deaths_sentence
from warn.report.states import state_badge
from warn.report.view import AreaSummary, Entry, Listing
from warn.situations.outlook import AreaTotal, Outlook
from warn.situations.places import PlaceNow, is_clear_change


def summarise_area(phrases: Phrases, now: PlaceNow) -> AreaSummary:
    words, _, latest = phrases.words, phrases.words.gettext, now.latest
    total, facts = _("No report for %(period)s", period=words.period(now.period)), []
    if latest:
        total = _("%(amount)s in %(period)s", amount=phrases.amount(latest), period=words.period(now.period))
        facts = [
            *phrases.full_count(latest),
            _against_usual(phrases, latest),
            _still_to_come(phrases, latest),
            _direction(phrases, now),
            _why(phrases, now, latest),
            deaths_sentence(phrases, now),
            *_who_reported(phrases, now, latest),
        ]
    outlook, near = _outlook(phrases, now)
    return AreaSummary(
        location=now.location,
        name=phrases.area_name(now.location),
        badge=state_badge(phrases.words, now.class_name),
        is_alarm=now.rank > 0,
        is_whole=now.location == EVERYWHERE,
        state=_state(phrases, now),
        total=total,
        details=[fact for fact in facts if fact],
        outlook=outlook,
        near=near,
        actions=phrases.area_actions(now),
        value=words.number(latest.value) if latest else "",
        full=phrases.about(latest) if latest else "",
        late="" if now.period == phrases.forecast.origin else words.short_period(now.period),
        multiple=phrases.multiple(latest.likely, latest.usual) if latest else "",
        direction=phrases.direction(now.direction),
        url=phrases.address(area_page(now.location)),
    )


def area_lines(phrases: Phrases) -> list[Listing]:
    """The other areas by state, without those that are usual. In each line, those that have just moved come first."""
    _, (own, *others), lines = phrases.words.gettext, phrases.followed.areas, dict[str, list[PlaceNow]]()
    moved = {change.location for change in phrases.edition.changes if change.is_about_state}
    for now in sorted(others, key=lambda now: (-now.rank, now.location not in moved)):
        if now.rank > 0 or _has_ended(phrases, now):
            lines.setdefault(capital(state_name(phrases, now)), []).append(now)

    def entry(now: PlaceNow) -> Entry:
        multiple = phrases.multiple(now.likely, now.latest and now.latest.usual)
        facts = [_("new") * (now.location in moved), multiple and _("%(multiple)s usual", multiple=multiple)]
        return phrases.entry(now.location, ", ".join(filter(None, facts)), is_area=True)

    def actions(areas: list[PlaceNow]) -> list[str]:
        wanted = (action for now in areas for action in phrases.area_actions(now))
        return [action for action in dict.fromkeys(wanted) if action not in phrases.area_actions(own)]

    return [
        Listing(
            state,
            list(map(entry, areas)),
            state_badge(phrases.words, areas[0].class_name),
            actions=actions(areas),
            is_minor=areas[0].location not in moved,
        )
        for state, areas in lines.items()
    ]


def alarms(phrases: Phrases, own: PlaceNow, *others: PlaceNow) -> list[str]:
    """Urgent facts that the state of the readers' `own` area does not show, such as an epidemic in one part of it."""
    said = [early_total(phrases, own), unreported_outbreaks(phrases, own), deaths_alarm(phrases, own)]
    if own.class_name != EPIDEMIC and (
        names := [phrases.area_name(now.location) for now in others if now.class_name == EPIDEMIC]
    ):
        said.append(state_in(phrases, state_badge(phrases.words, EPIDEMIC).name, names))
    return [capital(text) for text in said if text]


def state_in(phrases: Phrases, state: str, names: list[str]) -> str:
    listed = phrases.words.first_few(names, NAMES_IN_A_LINE)
    return phrases.words.gettext("%(state)s in %(name)s", state=state, name=listed)


def early_total(phrases: Phrases, now: PlaceNow) -> str:
    if now.early is None:
        return ""
    _, amount, period = phrases.words.gettext, phrases.total(now.early.value), now.early.period
    said = _("already %(amount)s in %(period)s", amount=amount, period=phrases.words.short_period(period))
    return _with_multiple(phrases, said, now.early.value, now.early.usual)


def _with_multiple(phrases: Phrases, said: str, value: float, usual: float | None) -> str:
    multiple = phrases.multiple(value, usual)
    return said + ", " + phrases.words.gettext("%(multiple)s usual", multiple=multiple) if multiple else said


def unreported_outbreaks(phrases: Phrases, now: PlaceNow) -> str:
    """Districts that went silent on alert, in the last year. An epidemic may only seem to have ended without them."""
    lowest = 1 if _has_ended(phrases, now) else len(phrases.classes) - 1
    members = (each for each in phrases.situation.districts_in(now) if each.level >= lowest and not each.is_reporting)
    followed, since = phrases.edition.locations, phrases.briefing.last_year[0]
    names = [
        f"{phrases.name(each.location)} ({phrases.badges[each.level].name}, {phrases.words.short_period(each.period)})"
        for each in members
        if each.latest and each.period >= since and (followed is None or each.location in followed)
    ]
    return state_in(phrases, phrases.words.gettext("no recent data"), names) if names else ""


def state_name(phrases: Phrases, now: PlaceNow) -> str:
    _, name = phrases.words.gettext, state_badge(phrases.words, now.class_name).name
    if _has_ended(phrases, now):
        return _("below epidemic level, but still raised") if now.rank > 0 else _("no longer at epidemic level")
    if now.rank == 0 and now.latest and now.latest.usual is None:  # Only the office's own line has judged it.
        return _("below epidemic level")
    if now.latest and phrases.situation.areas.rests_on_estimate(now.latest):
        return _("%(state)s (estimated)", state=name)
    return name


def _has_ended(phrases: Phrases, now: PlaceNow) -> bool:
    return phrases.edition.state_before(now.location, now.class_name) == EPIDEMIC != now.class_name


def _state(phrases: Phrases, now: PlaceNow) -> str:
    """A plain state above usual is given with the time when it began."""
    _, name = phrases.words.gettext, state_name(phrases, now)
    is_estimated = now.latest and phrases.situation.areas.rests_on_estimate(now.latest)
    if now.rank < 1 or _has_ended(phrases, now) or is_estimated:
        return capital(name)
    if now.since == now.period:
        return capital(_("%(state)s (new)", state=name))
    return capital(_("%(state)s since %(period)s", state=name, period=phrases.words.short_period(now.since)))


def _still_to_come(phrases: Phrases, latest: Observation) -> str:
    _, said = phrases.words.gettext, []
    if latest.full and latest.full.is_far_off:
        share = phrases.words.chance(latest.full.share)
        said.append(_("More will be reported: usually only %(share)s is known by now.", share=share))
    if latest.is_unsure:
        said.append(_("It is not yet known how much is still to be reported, so the forecast may be too low."))
    if phrases.situation.areas.rests_on_estimate(latest):
        said.append(_("The reported counts alone do not reach this state."))
    return " ".join(said)


def _against_usual(phrases: Phrases, latest: Observation) -> str:
    _ = phrases.words.gettext
    if latest.usual is None:
        return _("There is too little history to say what is usual, or whether this is an epidemic.")
    multiple, usual = phrases.multiple(latest.likely, latest.usual), phrases.usual(latest.usual)
    if not multiple:
        return _("Usual is under 1.")
    return _("That is %(multiple)s the usual %(usual)s.", multiple=multiple, usual=usual)


def _direction(phrases: Phrases, now: PlaceNow) -> str:
    _ = phrases.words.gettext
    sentences = {
        "rising": _("Numbers are rising."),
        "steady": _("Numbers are steady."),
        "falling": _("Numbers are falling."),
    }
    return sentences[now.direction] if now.direction else ""


def _why(phrases: Phrases, now: PlaceNow, latest: Observation) -> str:
    """Why an area is above its usual level, in one sentence."""
    _, areas = phrases.words.gettext, phrases.situation.areas
    if now.rank < 1 or (latest.so_far and now.is_below_its_state):
        return ""
    if now.is_below_its_state:
        return _(
            "This state ends if numbers stay under %(amount)s.",
            amount=phrases.total(areas.staying[now.row, latest.column, now.rank - 1]),
        )
    if now.class_name == EPIDEMIC and areas.line.is_set:
        line = phrases.total(latest.cuts[-1])
        return _("This reaches the epidemic level that your office set, which is now %(amount)s.", amount=line)
    if now.class_name != EPIDEMIC and latest.value > np.nanmax([0, *areas.values[now.row, : latest.column]]):
        return _("This is the highest count on record, but under epidemic level.")
    recent = _recent_total(phrases, now, latest)
    if now.class_name != EPIDEMIC:
        return _("This is unusual (%(recent)s), but under epidemic level.", recent=recent)
    peak = phrases.usual(roughly(areas.usual.peak[now.row, latest.column]))
    return _(
        "This is unusual (%(recent)s), and large: an ordinary year peaks at about %(peak)s.", recent=recent, peak=peak
    )


def _recent_total(phrases: Phrases, now: PlaceNow, latest: Observation) -> str:
    """The last few periods are judged together, so the latest total alone may not show why."""
    areas, window = phrases.situation.areas, WINDOWS[phrases.history.panel.calendar.per_year][-1]
    columns = np.arange(max(latest.column + 1 - window, 0), latest.column + 1)
    columns = columns[~np.isnan(areas.likely[now.row, columns] + areas.usual.values[now.row, columns])]
    return phrases.words.gettext(
        "%(amount)s in %(periods)s, against a usual %(usual)s",
        amount=phrases.total(areas.likely[now.row, columns].sum()),
        periods=phrases.span(areas.periods[columns[0]], latest.period),
        usual=phrases.usual(areas.usual.values[now.row, columns].sum()),
    )


def _who_reported(phrases: Phrases, now: PlaceNow, latest: Observation) -> Iterator[str]:
    _, number, areas = phrases.words.gettext, phrases.words.number, phrases.situation.areas
    if (part := areas.reporting[now.row, latest.column]) < len(now.members):
        yield _("Districts reporting: %(part)s of %(whole)s.", part=number(part), whole=number(len(now.members)))
    if (newcomers := areas.newcomers[now.row, latest.column]) and latest.usual is not None:
        yield _("New districts, which count as usual for their first year: %(number)s.", number=newcomers)


def _outlook(phrases: Phrases, now: PlaceNow) -> tuple[str, str]:
    """Give the outlook for the longest time that is forecast, and that for the job's horizons if it differs."""
    # Later counts that already show an epidemic were not known to the model, so its totals would look too calm.
    if (outlook := now.outlook) is None or now.early:
        return "", ""
    _, half_year, total = phrases.words.gettext, outlook.half_year, _about(phrases, now, outlook.near)
    near = _("Expected in %(periods)s: %(total)s.", periods=phrases.forecast_span(), total=total)
    said = [near]
    if half_year:
        last, total = phrases.words.short_period(half_year.periods[-1]), _about(phrases, now, half_year)
        said = [_("Half-year to %(period)s: %(total)s.", period=last, total=total), _peak(phrases, now, outlook)]
    panel = phrases.forecast.panel
    has_stopped = panel.reporting(panel.calendar.per_year + SILENT_AFTER) & ~panel.reporting(SILENT_AFTER)
    if silent := int(has_stopped[now.members].sum()):
        said.append(_("Silent districts left out: %(number)s.", number=phrases.words.number(silent)))
    return " ".join(said), "" if half_year in (None, outlook.near) else near


def _about(phrases: Phrases, now: PlaceNow, total: AreaTotal) -> str:
    _, ends = phrases.words.gettext, (phrases.words.number(roughly(end)) for end in (total.lower_80, total.upper_80))
    about = _("about %(amount)s (likely %(range)s)", amount=phrases.total(roughly(total.median)), range="–".join(ends))
    return _forecast_with_multiple(phrases, now, about, total)


def _forecast_with_multiple(phrases: Phrases, now: PlaceNow, said: str, total: AreaTotal) -> str:
    usual = None if now.latest and now.latest.usual is None else total.usual
    return _with_multiple(phrases, said, total.median, usual)


def _peak(phrases: Phrases, now: PlaceNow, outlook: Outlook) -> str:
    """The highest period is called a peak only if a rise leads up to it and a fall follows it."""
    assert outlook.half_year and outlook.peak
    _, peak, areas = phrases.words.gettext, outlook.peak, phrases.situation.areas
    # The latest total may lack late cases, or districts that are forecast. The first forecast then stands in for it.
    total = now.latest
    is_comparable = total and not total.is_unsure and areas.reporting[now.row, total.column] >= outlook.districts
    latest = now.likely if is_comparable else outlook.by_horizon[1].median

    def is_rise(value: float) -> bool:
        return value > latest and is_clear_change(latest, value)

    if not is_rise(peak.median):
        # To say only that no rise is expected would hide a chance that can be nearly one half.
        chance = phrases.words.chance(sum(map(is_rise, outlook.highest)) / len(outlook.highest))
        if not is_comparable:
            amount = phrases.total(roughly(latest))
            return _("Chance of a clear rise above about %(amount)s: %(chance)s.", amount=amount, chance=chance)
        return _("Chance of a clear rise above the latest total: %(chance)s.", chance=chance)
    period, amount = phrases.words.short_period(peak.periods[0]), phrases.total(roughly(peak.median))
    if peak.periods[0] == outlook.half_year.periods[-1]:
        amount = _forecast_with_multiple(phrases, now, amount, peak)
        return _("Still rising at its end, at about %(amount)s.", amount=amount)
    # The middle forecast bends over early when the paths peak at different times, so readers get the high end too.
    most = phrases.words.number(roughly(np.quantile(outlook.highest, 0.9)))
    return _(
        "Likeliest peak: %(period)s, about %(amount)s; it may reach %(most)s.", period=period, amount=amount, most=most
    )
