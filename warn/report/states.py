"""The names and colours of an area's states. Imports no numeric library."""

from warn.core.areas import STATES
from warn.maps.palette import NO_DATA, class_colours, ink_on
from warn.report.language import Words
from warn.report.view import Badge

_EMOJI = "🟢🟠🔴"


def state_badge(words: Words, state: str | None) -> Badge:
    _ = words.gettext
    if state is None:
        return Badge(_("usual level not known"), NO_DATA, ink_on(NO_DATA), "⚪")
    rank = STATES.index(state)
    name, colour = (_("usual level"), _("raised"), _("at epidemic level"))[rank], class_colours(len(STATES))[rank]
    return Badge(name, colour, ink_on(colour), _EMOJI[rank])
