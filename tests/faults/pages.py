"""Checks of the site and the archive, as a web server would find them. It uses none of the product's code."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from tests.faults.inbox import require

_ENDINGS = {".html": b"</html>", ".png": b"IEND\xaeB`\x82", ".json": b"}"}
_LINK = re.compile(r'(?:href|src)="(?!\w+:)([^"#?]+)')
_BUILD = re.compile(r"site\.css\?(\w+)")


class Pages:
    """Each version of a file is read only once."""

    def __init__(self):
        self._links, self._builds, self._versions = {}, {}, {}
        self.files_read = 0

    def check_whole(self, archive):
        """At any moment, even just after a kill, no file that can be served is half written. Gives all the paths."""
        paths = set()
        for folder, folders, files in os.walk(archive):
            paths.update(f"{folder}/{name}" for name in (*folders, *files))
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in files:
                if not name.startswith("."):
                    with suppress(FileNotFoundError):  # A cycle is replacing its folder.
                        self._read(f"{folder}/{name}")
        return paths

    def check_complete(self, archive, job, editions, districts, unlisted):
        """After a healthy cycle, nothing is missing, left over or from an earlier build."""
        paths, own = self.check_whole(archive), f"{archive}/{job}/"
        pages = sorted(path for path in paths if path.startswith(own))
        hidden = [path for path in pages if "/." in path.removeprefix(str(archive))]
        require(not hidden, f"the archive has leftovers: {hidden}")
        needed = {f"{own}index.html", *(f"{own}{edition}/bulletin.html" for edition in editions)}
        needed = needed.union(*(self._links.get(path, ()) for path in pages))
        require(needed <= paths, f"the archive lacks {sorted(needed - paths)}")
        listed = {Path(link).parent.name.rpartition("_")[0] for link in self._links[f"{own}bulletins.html"]}
        require({edition.rpartition("_")[0] for edition in editions} <= listed | unlisted, "the list lacks a bulletin")
        builds = {self._builds[path] for path in pages if self._builds.get(path)}
        require(len(builds) == 1, f"the site mixes the builds {builds}")
        shown = sum(path.startswith(f"{own}districts/") for path in pages)
        require(shown == districts, f"the site of {job} has {shown} districts, and the files have {districts}")
        return builds.pop()

    def _read(self, path):
        status = os.stat(path)  # noqa: PTH116
        if self._versions.get(path) == (version := (status.st_ino, status.st_ctime_ns)):
            return
        file = Path(path)
        content = file.read_bytes()
        require(content and content.rstrip().endswith(_ENDINGS.get(file.suffix, b"")), f"{path} is half written")
        if file.suffix == ".html":
            text = content.decode()
            self._links[path] = {os.path.normpath(file.parent / unquote(link)) for link in set(_LINK.findall(text))}
            self._builds[path] = build[1] if (build := _BUILD.search(text)) else None
        self._versions[path] = version
        self.files_read += 1
