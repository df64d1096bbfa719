"""Each site's summary, and the page that shows the summaries of all jobs together. Imports no numeric library."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from warn.base.settings import Language
from warn.job.settings import Job
from warn.report.archive.files import write_files
from warn.report.links import FRONT_PAGE

SUMMARY = "summary.json"


@dataclass(frozen=True)
class JobSummary:
    """Finished text, in the job's language."""

    fingerprint: str
    """It covers all that the site was built from."""
    language: Language
    title: str
    order: list[int]
    """The job with the highest is listed first."""
    state: str
    colour: str
    ink: str
    lines: list[str]
    cautions: list[str]
    dateline: str
    stale_after: float
    stale_caution: str
    """Pages show this if they are opened after `stale_after`, when the service should have rebuilt them."""


def read_summary(folder: Path) -> JobSummary | None:
    """None if the site is missing, was left half written, or is from a release with another summary."""
    with suppress(OSError, ValueError, TypeError):
        return JobSummary(**json.loads((folder / SUMMARY).read_bytes()))
    return None


def is_current(folder: Path, fingerprint: str) -> bool:
    summary = read_summary(folder)
    return summary is not None and summary.fingerprint == fingerprint and (folder / FRONT_PAGE).exists()


def _other_summaries(folder: Path) -> Iterator[tuple[str, JobSummary]]:
    """Give the name and the summary of each other job that has a site beside this one."""
    for path in sorted(folder.parent.glob(f"*/{SUMMARY}")):
        if path.parent != folder and (summary := read_summary(path.parent)):
            yield path.parent.name, summary


def can_link_to_jobs(job: Job) -> bool:
    """An office may publish this job's folder alone, and then the list of jobs is not one folder up."""
    return not job.is_replay and (job.public_url is None or job.public_url.endswith(f"/{job.name}"))


def publish_summary(folder: Path, job: Job, summary: JobSummary) -> None:
    """The summary is written last, because it says that the site is whole."""
    from warn.report.language import Words
    from warn.report.rendering import Templates

    jobs = sorted(
        [(folder.name, summary), *_other_summaries(folder)], key=lambda each: ([-n for n in each[1].order], each[0])
    )
    languages = sorted(each.language for _, each in jobs)
    most_used = max(languages, key=languages.count)
    words = Words(most_used, job.calendar)
    write_files(folder.parent, {FRONT_PAGE: Templates(words).render("site/jobs.html", {"jobs": jobs}, str.encode)})
    write_files(folder, {SUMMARY: json.dumps(asdict(summary), indent=1).encode()})
