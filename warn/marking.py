"""Recording what the office found when it looked into an alert."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warn.base.text import plain
from warn.core.areas import EVERYWHERE
from warn.core.district_index import DistrictIndex
from warn.core.marks import MARK_STATUSES, Alert, Mark
from warn.cycle import working_on
from warn.errors import InputError
from warn.intake.geography import with_names_and_parents
from warn.job.settings import Job
from warn.store.database import DATABASE, transaction
from warn.store.marks import add_mark, latest_alerts

LONGEST_NOTE, LONGEST_AUTHOR = 500, 80


def record_mark(job: Job, state: Path, place: str, status: str, note: str, author: str) -> list[Alert]:
    """Give the alerts that were marked. A name that fits both a district and an area means both."""
    from warn.intake.assembly import assemble

    known = next((each for each in MARK_STATUSES if each == status.strip().lower()), None)
    if known is None:
        raise InputError(f"{status!r} is not a status; write one of {', '.join(MARK_STATUSES)}")
    for what, text, longest in (("note", note, LONGEST_NOTE), ("name", author, LONGEST_AUTHOR)):
        if len(text) > longest:
            raise InputError(f"the {what} has {len(text):,} characters; shorten it to {longest}")
    mark = Mark(known, plain(note), plain(author), job.now().timestamp())
    if not (state / DATABASE).exists():
        raise InputError(f"there is no database in {state}, so {job.name} has no alert to mark; check the state folder")
    with working_on(job, state) as db:
        if not (alerts := latest_alerts(db, job.name)):
            raise InputError(f"{job.name} has had no alert, so there is nothing to mark")
        panel = with_names_and_parents(db, job, assemble(db, job, job.now().date()).panel)
        chosen = _alerts_of(place, alerts, DistrictIndex(panel.districts, job.aliases), job)
        with transaction(db):
            for alert in chosen:
                add_mark(db, alert, mark)
    return [replace(alert, marks=(*alert.marks, mark)) for alert in chosen]


def _alerts_of(place: str, alerts: Sequence[Alert], index: DistrictIndex, job: Job) -> list[Alert]:
    """The open alert, or else the last one, because an investigation may outlast its episode."""
    districts = {place} if place in index.by_location else index.called(place)
    areas = index.parents_called(place) | ({EVERYWHERE} if place.strip().casefold() == EVERYWHERE else set())
    if not districts and not areas:
        raise InputError(f"{job.name} has no district or area {place!r}{index.suggestion(place)}")
    if len(districts) > 1 or len(areas) > 1:
        raise InputError(f"{place!r} fits {', '.join(sorted(districts | areas))}; write the code of one")
    own = [each for each in alerts if each.present_location(index) in (areas if each.kind == "area" else districts)]
    if not own:
        raise InputError(f"{place!r} has had no alert in {job.name}, so there is nothing to mark")
    return [alert for alert in own if alert.is_open] or own[-1:]
