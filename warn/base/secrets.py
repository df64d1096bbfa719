"""Secrets in job files. They are read when they are needed, and kept out of everything that is shown or stored."""

import os
from pathlib import PurePath
from typing import Any, Self

from pydantic import ModelWrapValidatorHandler, PrivateAttr, SecretStr, field_validator, model_validator

from warn.base.fingerprints import fingerprint_of
from warn.base.settings import JobPath, Settings
from warn.errors import InputError

_SHORTEST_REDACTED = 4  # Hiding anything shorter would damage ordinary words.
_hidden: set[str] = set()


def hide(text: str) -> None:
    """Make `redact` remove this text from now on."""
    if len(text) >= _SHORTEST_REDACTED:
        _hidden.add(text)


def redact(text: str) -> str:
    for secret in sorted(_hidden, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


class Secret(Settings):
    """A secret is written as plain text, as { env = "NAME" } or as { file = "PATH" }."""

    text: SecretStr | None = None
    env: str | None = None
    file: JobPath | None = None

    _written_file: str = PrivateAttr("")

    @model_validator(mode="wrap")
    @classmethod
    def _read_table_or_text(cls, value: Any, validate: ModelWrapValidatorHandler["Secret"]) -> "Secret":
        secret = validate({"text": value} if isinstance(value, str) else value)
        if isinstance(value, dict) and secret.file:
            # The path is kept as it was written, so that the fingerprint stays the same when the job's folder moves.
            secret._written_file = PurePath(value["file"]).as_posix()
        return secret

    @field_validator("text")
    @classmethod
    def _hide(cls, text: SecretStr | None) -> SecretStr | None:
        if text:
            hide(text.get_secret_value())
        return text

    @model_validator(mode="after")
    def _is_given_one_way(self) -> Self:
        if sum(way is not None for way in (self.text, self.env, self.file)) != 1:
            raise ValueError('must be text, { env = "NAME" } or { file = "PATH" }')
        return self

    def reveal(self) -> str:
        if self.text is not None:
            return self.text.get_secret_value()
        try:
            secret = (self.file.read_text() if self.file else os.environ.get(self.env or "", "")).strip()
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot read the secret in {self.file}: {type(error).__name__}") from None
        if not secret:
            raise InputError(f"{self.file} is empty" if self.file else f"environment variable {self.env} is not set")
        hide(secret)
        return secret

    @property
    def fingerprint(self) -> str:
        """It tells secrets apart. It does not show the secret, and does not read its file or variable."""
        return fingerprint_of(
            self.text.get_secret_value() if self.text is not None else self.env or self._written_file
        )[:8]
