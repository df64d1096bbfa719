"""One version of a bulletin, for the recipients who share a language and follow the same places."""

from dataclasses import dataclass
from pathlib import Path

from warn.base.settings import Language
from warn.core.areas import EVERYWHERE
from warn.rule.changes import Change, Reason


@dataclass(frozen=True)
class Edition:
    name: str
    """Its folder in the job's archive: safe in a path and a URL."""
    reason: Reason
    changes: tuple[Change, ...]
    language: Language = "en"
    locations: frozenset[str] | None = None
    """The districts that these readers follow; None for all."""
    areas: tuple[str, ...] = (EVERYWHERE,)
    """The readers' own areas. There are none when they follow single districts."""
    templates: Path | None = None
    """The channel's own templates, which come before the job's."""
    warned_from: int | None = 1
    """The rank of the lowest class that these readers are warned of. None if they get no warnings."""

    def state_before(self, area: str, state: str | None) -> str | None:
        """The state that readers held of an area before this bulletin. `state` is its present one."""
        return next((each.before for each in self.changes if each.is_about_state and each.location == area), state)
