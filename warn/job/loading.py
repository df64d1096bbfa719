"""Finding and loading job files, and listing every error in one."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from warn.base.secrets import redact_tokens
from warn.base.settings import Settings
from warn.base.text import counted
from warn.errors import InputError
from warn.job.settings import Job

LARGEST_JOB_FILE = 2_000_000
_SET_BY_THE_FILE = ("name", "file")
_PLAINER = {
    "missing": "is required",
    "tuple_type": "must be a list, in [ ]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
}


def job_files(folder: Path) -> list[Path]:
    if not (files := _jobs_in(folder)):
        raise InputError(f"there are no job files (*.toml) in {folder}; make one with `warn init FILE`, or set --jobs")
    return files


def _jobs_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*.toml") if not file.name.startswith((".", "_")))


def find_job(name: str, folder: Path) -> Path:
    """Give the job file that has this name or path."""
    candidates = [folder / f"{name}.toml", Path(name), folder / name]
    if found := next((path for path in candidates if path.is_file()), None):
        return found
    known = ", ".join(file.stem for file in _jobs_in(folder))
    raise InputError(f"there is no job {name!r}: it is not a file, and {folder} has {known or 'no jobs'}")


def load_job(path: Path | str) -> Job:
    """Read and check a job file. Raises InputError, listing every error under its key."""
    path = Path(path).absolute()
    if path.name.startswith("_"):
        raise InputError(f"{path} is not a job, because its name starts with _; only other jobs can extend it")
    table, called = _read_table(path), str(path)
    if (name := table.pop("extends", None)) is not None:
        # Paths are relative to the file that gives them. In one folder, that is the same for both files.
        if not isinstance(name, str) or Path(name).name != name:
            raise InputError(f'{path}: extends must name a file in the same folder, such as "_office.toml"')
        if "extends" in (defaults := _read_table(path.parent / name)):
            raise InputError(f"{path} extends {name}, which cannot extend another file; copy those keys into it")
        table, called = _with_defaults(table, defaults), f"{path}, with {name},"
    errors = [f"{key}: unknown key" for key in _SET_BY_THE_FILE if key in table]
    return checked_job({**table, "name": path.stem, "file": path}, path.parent, called, errors)


def _with_defaults(table: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """A table takes the keys that it lacks. Any other value, such as a list of channels, replaces the default."""
    both = [key for key, value in table.items() if isinstance(value, dict) and isinstance(defaults.get(key), dict)]
    return defaults | table | {key: _with_defaults(table[key], defaults[key]) for key in both}


def _read_table(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_JOB_FILE:
            raise InputError(f"{path} is over {LARGEST_JOB_FILE:,} bytes, too large for a job file")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def checked_job(table: Mapping[str, Any], folder: Path, called: str, errors: Sequence[str] = ()) -> Job:
    """Paths are relative to `folder`. The message names the job as `called`, and starts with the `errors` so far."""
    try:
        job = Job.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        errors = [*errors, *describe_errors(error)]
    if errors:
        raise InputError("\n  ".join([f"{called} has {counted(len(errors), 'error')}:", *errors]))
    return job


def describe_errors(error: ValidationError) -> list[str]:
    """Give one line for each error, starting with its key."""
    details = error.errors(include_url=False)
    # A list whose only item is wrong is also reported as empty, which would mislead.
    details = [d for d in details if not (d["type"] == "too_short" and d["input"])]
    # A default that depends on a wrong key is reported too, but the user has only that key to fix.
    details = [d for d in details if d["type"] != "default_factory_not_called"]
    return [redact_tokens(f"{_key(detail['loc'])}: {_message(detail)}".removeprefix(": ")) for detail in details]


def _key(location: tuple[int | str, ...]) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _message(detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        written = str(detail["loc"][-1])
        close = difflib.get_close_matches(written.lower(), set(_keys(Settings)) - {written}, n=1, cutoff=0.75)
        if written in (*_keys(Job), "extends") and len(detail["loc"]) > 1:
            return "unknown key here; it belongs at the top of the file, above the first [table]"
        return "unknown key" + (f"; did you mean {close[0]}?" if close else "")
    if detail["type"] == "tuple_type" and isinstance(detail["input"], Mapping):
        return f"must be written with double brackets, as [[{detail['loc'][-1]}]]"
    return _PLAINER.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _keys(table: type[Any]) -> Iterator[str]:
    """Give the keys of a table's class, and those of all its subclasses."""
    yield from (field.alias or name for name, field in table.model_fields.items())
    for kind in table.__subclasses__():
        yield from _keys(kind)
