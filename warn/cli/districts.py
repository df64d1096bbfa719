"""The districts and areas that `--district` names."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from warn.core.batch import EVERY
from warn.core.district_index import DistrictIndex
from warn.delivery.routing import followed
from warn.errors import InputError
from warn.intake.assembly import assemble
from warn.intake.boundary_changes import apply_boundary_changes
from warn.intake.geography import with_names_and_parents
from warn.job.settings import Job
from warn.store.sources import stored_sources


@dataclass(frozen=True)
class ChosenPlaces:
    districts: dict[str, str]
    """The name of each, by its location. An area's districts are included, and so are a former district's heirs."""
    areas: frozenset[str]
    without_area: tuple[str, ...]
    """The typed names that fit no area."""


def choose_places(db: Database, job: Job, names: Sequence[str]) -> ChosenPlaces:
    """Names are read as in a channel's `districts`. Raises InputError for one that fits nothing."""
    reported = assemble(db, job, today=None).panel
    present = with_names_and_parents(db, job, apply_boundary_changes(reported, job).panel)
    index = DistrictIndex({d.location: d for d in (*reported.districts, *present.districts)}.values(), job.aliases)
    locations: set[str] = set()
    areas: dict[str, tuple[str, ...]] = {}
    for name in names:
        its_districts, areas[name], unknown = followed([name], present.districts, job.aliases, present.successions)
        if unknown:
            raise InputError(f"--district: {job.name} has no district or area {name!r}{index.suggestion(name)}")
        locations |= set(index.by_location) if its_districts is None else its_districts | index.called(name)
    return ChosenPlaces(
        {district.location: district.name for district in index.districts if district.location in locations},
        frozenset().union(*areas.values()),
        tuple(name for name in names if not areas[name]),
    )


def source_spellings(db: Database, job: Job, chosen: ChosenPlaces) -> set[str]:
    """The locations of the chosen districts as each source writes them, with the one that serves every district."""
    districts = [d for source in stored_sources(db, job.name, job.calendar).values() for d in source.districts]
    index = DistrictIndex(districts, job.aliases)
    spellings = {EVERY}
    for location, name in chosen.districts.items():
        # A source that has no codes writes the name. Another district's code is never taken for a name.
        by_name = (found for found in index.called(name) if index.districts[index.by_location[found]].name == found)
        spellings |= index.called(location).union(by_name)
    return spellings
