import multiprocessing
import os
from pathlib import Path

from warn.report.archive.files import write_files


def die_before_the_rename(folder):
    Path.replace = lambda *_: os._exit(1)
    write_files(folder, {"index.html": b"a longer page that was never published"})


def test_a_write_that_is_killed_leaves_the_old_page_and_no_litter(tmp_path):
    write_files(tmp_path, {"index.html": b"old"})
    writer = multiprocessing.get_context("spawn").Process(target=die_before_the_rename, args=(tmp_path,))
    writer.start()
    writer.join()
    assert (len(list(tmp_path.iterdir())), (tmp_path / "index.html").read_bytes()) == (2, b"old")
    write_files(tmp_path, {"index.html": b"new"})
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"index.html": b"new"}
