"""Filling in templates: the office's own where it has them and they work, otherwise the built-in ones."""

import traceback
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import ChoiceLoader, FileSystemLoader, PackageLoader, PrefixLoader, StrictUndefined, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from warn.errors import InputError, WarnError
from warn.report import slack
from warn.report.language import Words, capital

Result = TypeVar("Result")


class Templates:
    def __init__(self, words: Words, *folders: Path | None) -> None:
        """A template is looked for in each folder in turn, and then among the built-in ones."""
        self._words = words
        self._folders = tuple(folder for folder in folders if folder)
        self.problems: list[WarnError] = [
            InputError(f"the templates folder {folder} does not exist; the built-in templates were used")
            for folder in self._folders
            if not folder.is_dir()
        ]

    def render(self, name: str, variables: Mapping[str, Any], read: Callable[[str], Result]) -> Result:
        """Fill in a template, and give the text to `read`, which converts it and raises if it cannot be used."""
        words = self._words
        variables = {
            "_": words.gettext,
            "number": words.number,
            "more": words.more,
            "language": words.language,
            **variables,
        }

        def using(folders: tuple[Path, ...]) -> Result:
            text = _environment(folders).get_template(name).render(variables)
            if not text.encode().strip():
                raise ValueError("it gave no text")
            return read(text)

        if self._folders:
            try:
                return using(self._folders)
            except Exception as error:  # A template can raise anything, and the alert must still go out.
                where = self._place(error) or name
                self.problems.append(InputError(f"template {where}: {error}; the built-in {name} was used"))
        return using(())

    def _place(self, error: Exception) -> str | None:
        """The innermost line of the office's templates that an error passed through."""
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if any(Path(frame.filename).is_relative_to(folder) for folder in self._folders):
                return f"{frame.filename}, line {frame.lineno}"
        return None


@cache
def _environment(folders: tuple[Path, ...]) -> ImmutableSandboxedEnvironment:
    built_in = PackageLoader("warn")
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([FileSystemLoader(folders, "utf-8-sig"), built_in, PrefixLoader({"builtin": built_in})]),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # The office may fix or add a template while a host program keeps running.
        cache_size=0 if folders else 50,
    )
    environment.filters["capital"] = capital
    environment.globals |= slack.HELPERS
    return environment
