"""The first question: is the area having an epidemic, and how bad will it get?"""

from warn.bulletin.language import capital, one_line
from warn.bulletin.overview import AreaNow
from warn.bulletin.phrases import Phrases
from warn.bulletin.view import AreaSummary, Badge
from warn.maps.palette import NO_DATA, class_colours, ink_on
from warn.rule.areas import RULES
from warn.rule.changes import EPIDEMIC, EVERYWHERE, STATES

_EMOJI = "🟢🟠🔴"


def summarise_area(phrases: Phrases, now: AreaNow) -> AreaSummary:
    words, _, origin = phrases.words, phrases.words.gettext, phrases.figures.forecast.origin
    if now.value is None:
        total = _("No report for %(period)s", period=words.period(origin))
    else:
        total = _("%(amount)s in %(period)s", amount=phrases.total(now.value), period=words.period(origin))
    facts = [
        _against_usual(phrases, now),
        _direction(phrases, now),
        _waiting(phrases, now),
        _reporting(phrases, now),
        _newcomers(phrases, now),
    ]
    return AreaSummary(
        location=now.area.location,
        name=area_name(phrases, now),
        badge=state_badge(phrases, now.state),
        is_alarm=now.rank > 0,
        is_whole=now.area.location == EVERYWHERE,
        state=_state(phrases, now),
        total=total,
        details=[fact for fact in facts if fact],
        outlook=_outlook(phrases, now),
        value="" if now.value is None else words.number(now.value),
        multiple=phrases.multiple(now.value or 0, now.usual),
        direction=phrases.direction(now.direction),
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


def has_ended(now: AreaNow) -> bool:
    return now.previous_state == EPIDEMIC and now.state != EPIDEMIC


def _state(phrases: Phrases, now: AreaNow) -> str:
    _, name = phrases.words.gettext, state_badge(phrases, now.state).name
    if has_ended(now):
        return _("Epidemic over; now %(state)s", state=name)
    if now.rank < 1:
        return capital(name)
    if now.since == phrases.figures.forecast.origin:
        return capital(_("%(state)s (new)", state=name))
    return capital(_("%(state)s since %(period)s", state=name, period=phrases.words.short_period(now.since)))


def _against_usual(phrases: Phrases, now: AreaNow) -> str:
    _ = phrases.words.gettext
    if now.value is None:
        return ""
    if now.usual is None:
        return _("There is too little history to say what is usual, or whether this is an epidemic.")
    multiple, usual = phrases.multiple(now.value, now.usual), phrases.words.number(now.usual)
    return _("That is %(multiple)s the usual %(usual)s.", multiple=multiple, usual=usual)


def _direction(phrases: Phrases, now: AreaNow) -> str:
    _ = phrases.words.gettext
    sentences = {
        "rising": _("Numbers are rising."),
        "steady": _("Numbers are steady."),
        "falling": _("Numbers are falling."),
    }
    return sentences[now.direction] if now.direction else ""


def _waiting(phrases: Phrases, now: AreaNow) -> str:
    """One period does not change a state. Readers are told so where the state and the total seem to disagree."""
    _ = phrases.words.gettext
    if now.state is None or now.value is None or now.usual is None:
        return ""
    if now.rank == 0:
        is_high = now.value > RULES[0].start * max(now.usual, 1)
        return _("The excess is still too small or too recent to call.") if is_high else ""
    stay = RULES[now.rank - 1].stay
    is_low = now.value <= stay * now.usual
    return _("This state ends if numbers stay under %(multiple)s usual.", multiple=phrases.multiple(stay, 1)) * is_low


def _reporting(phrases: Phrases, now: AreaNow) -> str:
    part, whole = int(now.area.reporting[-1]), len(now.area.rows)
    if part in (0, whole):
        return ""
    number = phrases.words.number
    return phrases.words.gettext("Districts reporting: %(part)s of %(whole)s.", part=number(part), whole=number(whole))


def _newcomers(phrases: Phrases, now: AreaNow) -> str:
    if not (count := int(now.area.newcomers[-1])) or now.usual is None:
        return ""
    return phrases.words.gettext("New districts, whose usual count is only a guess: %(number)s.", number=count)


def _outlook(phrases: Phrases, now: AreaNow) -> str:
    if not now.expected:
        return ""
    _, total = phrases.words.gettext, sum(now.expected)
    # A forecast is not known to the last digit.
    parts = {"periods": phrases.forecast_span(), "amount": phrases.total(float(f"{total:.2g}"))}
    if not now.usual_ahead:
        return _("Expected in %(periods)s: about %(amount)s.", **parts)
    multiple = phrases.multiple(total, sum(now.usual_ahead))
    return _("Expected in %(periods)s: about %(amount)s, %(multiple)s usual.", multiple=multiple, **parts)
