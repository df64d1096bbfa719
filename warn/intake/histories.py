"""A job's histories. Cycles, exports and replays all get them here, so they read the data in the same way."""

from sqlite_utils import Database

from warn.core.panel import Panel
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.intake.assembly import assemble
from warn.intake.geography import with_names_and_parents
from warn.job.settings import Job
from warn.rule.ledger import Ledger
from warn.situations.outlook import outlook_horizons


def district_history(panel: Panel, job: Job, origin: str | None = None) -> DistrictHistory:
    """It runs on to the last period of the outlook."""
    return DistrictHistory(panel, job.risk, max(outlook_horizons(panel, job.horizons)), origin)


def area_history(districts: DistrictHistory, job: Job, ledger: Ledger | None) -> AreaHistory:
    told = (ledger.states_for_readers, ledger.states) if ledger else ()
    return AreaHistory(districts, job.heading, *told)


def stored_history(db: Database, job: Job) -> DistrictHistory:
    """The districts' history from what is stored, for work outside a cycle."""
    return district_history(with_names_and_parents(db, job, assemble(db, job, job.now().date()).panel), job)
