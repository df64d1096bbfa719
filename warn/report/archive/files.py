"""Writing the archive's files. A web server can read them whatever the service's umask is."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

_FILE_MODE, _FOLDER_MODE = 0o644, 0o755


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each file appears whole or not at all, in the order given. The caller holds the lock for these files."""
    make_folder(folder)
    for name, content in files.items():
        draft = folder / f".{name}.new"  # The name is fixed, so that a draft left by a kill is used up next time.
        try:
            _fill(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), content)
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)


def replace_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Readers see the old files until all the new ones are written, and no old file is left behind."""
    draft, old = (folder.with_name(f".{folder.name}.{ending}") for ending in ("new", "old"))
    for leftover in (draft, old):  # A cycle that was killed may have left them.
        shutil.rmtree(leftover, ignore_errors=True)
    make_folder(draft)
    for name, content in files:
        _fill(os.open(f"{draft}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL), content)
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def make_folder(folder: Path) -> None:
    for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
        missing.mkdir(exist_ok=True)
        missing.chmod(_FOLDER_MODE)


def _fill(handle: int, content: bytes) -> None:
    with os.fdopen(handle, "wb") as stream:
        os.fchmod(handle, _FILE_MODE)
        stream.write(content)
