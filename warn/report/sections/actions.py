"""The office's recommended actions, as a bulletin gives them."""

from warn.report.language import Words


class ActionTexts:
    """Each set of actions is written out once. Later places refer to the first."""

    def __init__(self, words: Words) -> None:
        self._words, self._labels = words, dict[tuple[str, ...], str]()

    def once(self, actions: list[str], label: str) -> list[str]:
        """`label` is what a later place calls this one."""
        if first := self._labels.get(tuple(actions)):
            return [self._words.gettext("As for %(place)s.", place=first)]
        if actions:
            self._labels[tuple(actions)] = label
        return actions
