"""The first question: is the area having an epidemic, and how bad will it get?"""

import numpy as np

from warn.forecasting import SILENT_AFTER
from warn.maps.palette import NO_DATA, class_colours, ink_on
from warn.report.figures import roughly
from warn.report.language import capital, one_line
from warn.report.links import area_page
from warn.report.overview import AreaNow, is_clear_change
from warn.report.phrases import Phrases
from warn.report.view import AreaSummary, Badge
from warn.rule.areas import RULES
from warn.rule.changes import EPIDEMIC, EVERYWHERE, STATES
from warn.rule.outlook import AreaTotal, Outlook

NAMES_IN_A_LINE = 3
_EMOJI = "🟢🟠🔴"


def summarise_area(phrases: Phrases, now: AreaNow) -> AreaSummary:
    words, _ = phrases.words, phrases.words.gettext
    if now.value is None:
        total = _("No report for %(period)s", period=words.period(now.period))
    else:
        amount = phrases.total(now.value)
        amount = _("%(amount)s so far", amount=amount) if now.is_half_reported else amount
        total = _("%(amount)s in %(period)s", amount=amount, period=words.period(now.period))
    sentences = (_full_count, _against_usual, _incomplete, _direction, _why_state_stays, _reporting, _newcomers)
    facts = [sentence(phrases, now) for sentence in sentences]
    outlook, near = _outlook(phrases, now)
    return AreaSummary(
        location=now.area.location,
        name=area_name(phrases, now),
        badge=state_badge(phrases, now.state),
        is_alarm=now.rank > 0,
        is_whole=now.area.location == EVERYWHERE,
        state=_state(phrases, now),
        total=total,
        details=[fact for fact in facts if fact],
        outlook=outlook,
        near=near,
        value="" if now.value is None else words.number(now.value),
        full=phrases.about(now.value, now.full),
        late="" if now.period == phrases.figures.forecast.origin else words.short_period(now.period),
        multiple=phrases.multiple(now.likely_value, now.usual),
        direction=phrases.direction(now.direction),
        url=phrases.address(area_page(now.area.location)),
    )


def area_name(phrases: Phrases, now: AreaNow) -> str:
    return phrases.words.gettext("All districts") if now.area.location == EVERYWHERE else one_line(now.area.name)


def state_badge(phrases: Phrases, state: str | None) -> Badge:
    _ = phrases.words.gettext
    if state is None:
        return Badge(_("usual level not known"), NO_DATA, ink_on(NO_DATA), "⚪")
    rank = STATES.index(state)
    name, colour = (_("usual level"), _("raised"), _("epidemic"))[rank], class_colours(len(STATES))[rank]
    return Badge(name, colour, ink_on(colour), _EMOJI[rank])


def alarms(phrases: Phrases, own: AreaNow, *others: AreaNow) -> list[str]:
    """Urgent facts that the state of the readers' `own` area does not show, such as an epidemic in one part of it."""
    said = [early_total(phrases, own), unreported_outbreaks(phrases, own)]
    if own.state != EPIDEMIC and (names := [area_name(phrases, now) for now in others if now.state == EPIDEMIC]):
        said.append(state_in(phrases, state_badge(phrases, EPIDEMIC).name, names))
    return [capital(text) for text in said if text]


def state_in(phrases: Phrases, state: str, names: list[str]) -> str:
    listed = phrases.words.first_few(names, NAMES_IN_A_LINE)
    return phrases.words.gettext("%(state)s in %(name)s", state=state, name=listed)


def early_total(phrases: Phrases, now: AreaNow) -> str:
    if now.early is None:
        return ""
    return phrases.words.gettext(
        "already %(amount)s in %(period)s, %(multiple)s usual",
        amount=phrases.total(now.early.value),
        period=phrases.words.short_period(now.early.period),
        multiple=phrases.multiple(now.early.value, now.early.usual),
    )


def unreported_outbreaks(phrases: Phrases, now: AreaNow) -> str:
    """An epidemic may only seem to have ended, because a district that was on alert has stopped reporting."""
    figures = phrases.figures
    locations = [figures.panel.locations[row] for row in now.area.rows] if now.has_ended else []
    names = [
        phrases.name(place)
        for place in locations
        if figures.alert_rank(place) > 0 and (latest := figures.latest(place)) and figures.is_silent(latest)
    ]
    return state_in(phrases, phrases.words.gettext("no recent data"), names) if names else ""


def state_name(phrases: Phrases, now: AreaNow) -> str:
    _ = phrases.words.gettext
    if now.has_ended:
        return _("epidemic call withdrawn after revised data") if now.withdrawn else _("epidemic over")
    name = state_badge(phrases, now.state).name
    if now.rests_on_estimate:
        return _("%(state)s (estimated)", state=name)
    return _("%(state)s, easing", state=name) if now.is_easing else name


def _state(phrases: Phrases, now: AreaNow) -> str:
    _, name = phrases.words.gettext, state_name(phrases, now)
    if now.rank < 1 or now.has_ended or now.is_easing or now.rests_on_estimate:
        return capital(name)
    if now.since == now.period:
        return capital(_("%(state)s (new)", state=name))
    return capital(_("%(state)s since %(period)s", state=name, period=phrases.words.short_period(now.since)))


def _full_count(phrases: Phrases, now: AreaNow) -> str:
    return "".join(phrases.full_count(now.value or 0, now.full))


def _incomplete(phrases: Phrases, now: AreaNow) -> str:
    _, said = phrases.words.gettext, []
    if now.full and now.is_half_reported:
        share = phrases.words.chance(now.full.share)
        said.append(_("More will be reported: usually only %(share)s is known by now.", share=share))
    if now.rests_on_estimate:
        said.append(_("The reported counts alone do not reach this state."))
    return " ".join(said)


def _against_usual(phrases: Phrases, now: AreaNow) -> str:
    _ = phrases.words.gettext
    if now.value is None:
        return ""
    if now.usual is None:
        return _("There is too little history to say what is usual, or whether this is an epidemic.")
    multiple, usual = phrases.multiple(now.likely_value, now.usual), phrases.usual(now.usual)
    return _("That is %(multiple)s the usual %(usual)s.", multiple=multiple, usual=usual)


def _direction(phrases: Phrases, now: AreaNow) -> str:
    _ = phrases.words.gettext
    sentences = {
        "rising": _("Numbers are rising."),
        "steady": _("Numbers are steady."),
        "falling": _("Numbers are falling."),
    }
    return sentences[now.direction] if now.direction else ""


def _why_state_stays(phrases: Phrases, now: AreaNow) -> str:
    """One period does not change a state. Readers are told so where the state and the total seem to disagree."""
    _ = phrases.words.gettext
    if now.state is None or now.value is None or now.usual is None:
        return ""
    if now.rank == 0:
        is_high = now.likely_value > RULES[0].start * max(now.usual, 1)
        return _("The excess is still too small or too recent to call.") if is_high else ""
    if now.is_easing:
        multiple = phrases.multiple(RULES[now.rank - 1].stay, 1)
        return _("This state ends if numbers stay under %(multiple)s usual.", multiple=multiple)
    return ""


def _reporting(phrases: Phrases, now: AreaNow) -> str:
    part, whole = now.reporting, len(now.area.rows)
    if part in (0, whole):
        return ""
    number = phrases.words.number
    return phrases.words.gettext("Districts reporting: %(part)s of %(whole)s.", part=number(part), whole=number(whole))


def _newcomers(phrases: Phrases, now: AreaNow) -> str:
    if not now.newcomers or now.usual is None:
        return ""
    return phrases.words.gettext("New districts, whose usual count is only a guess: %(number)s.", number=now.newcomers)


def _outlook(phrases: Phrases, now: AreaNow) -> tuple[str, str]:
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
    panel = phrases.figures.forecast.panel
    has_stopped = panel.reporting(panel.calendar.per_year + SILENT_AFTER) & ~panel.reporting(SILENT_AFTER)
    if silent := int(has_stopped[now.area.rows].sum()):
        said.append(_("Silent districts left out: %(number)s.", number=phrases.words.number(silent)))
    return " ".join(said), "" if half_year in (None, outlook.near) else near


def _about(phrases: Phrases, now: AreaNow, total: AreaTotal) -> str:
    _, ends = phrases.words.gettext, (phrases.words.number(roughly(end)) for end in (total.lower_80, total.upper_80))
    about = _("about %(amount)s (likely %(range)s)", amount=phrases.total(roughly(total.median)), range="–".join(ends))
    if total.usual is None or total.usual < 1 or (now.value is not None and now.usual is None):
        return about
    return about + ", " + _("%(multiple)s usual", multiple=phrases.multiple(total.median, total.usual))


def _peak(phrases: Phrases, now: AreaNow, outlook: Outlook) -> str:
    """The highest period is called a peak only if a rise leads up to it and a fall follows it."""
    assert outlook.half_year and outlook.peak
    _, peak, latest = phrases.words.gettext, outlook.peak, now.full.value if now.full else now.value
    if latest is None or now.has_late_districts:
        latest = outlook.by_horizon[1].median  # The latest total leaves out districts that are forecast.

    def is_rise(value: float) -> bool:
        return value > latest and is_clear_change(latest, value)

    if not is_rise(peak.median):
        # To say only that no rise is expected would hide a chance that can be nearly one half.
        chance = phrases.words.chance(sum(map(is_rise, outlook.highest)) / len(outlook.highest))
        if now.value is None or now.has_late_districts:
            amount = phrases.total(roughly(latest))
            return _("Chance of a rise above about %(amount)s: %(chance)s.", amount=amount, chance=chance)
        return _("Chance of a rise above the latest total: %(chance)s.", chance=chance)
    period, amount = phrases.words.short_period(peak.periods[0]), phrases.total(roughly(peak.median))
    if peak.periods[0] == outlook.half_year.periods[-1]:
        return _("Still rising at its end, at about %(amount)s.", amount=amount)
    # The middle forecast bends over early when the paths peak at different times, so readers get the high end too.
    most = phrases.words.number(roughly(np.quantile(outlook.highest, 0.9)))
    return _(
        "Likeliest peak: %(period)s, about %(amount)s; it may reach %(most)s.", period=period, amount=amount, most=most
    )
