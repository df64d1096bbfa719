"""The alert rule on the real panels: when epidemics are called, how much is sent, and how good the priorities are.

python benchmarks/epidemics.py [calls] [noise] [priorities] [limits] [doubts] [held-out]

Without `held-out`, the three panels that are kept for judging are left out.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import ROOT, SHARED

sys.path.insert(0, str(ROOT))

from tests.tables.real_jobs import write_job
from warn import load_job, make_job
from warn.api import read_panel
from warn.core.areas import EPIDEMIC, STATES
from warn.core.panel import Panel
from warn.core.periods import year_of
from warn.core.risk.scale import build_scale
from warn.core.risk.settings import Risk
from warn.delivery.doubts import causes_and_locations, not_yet_heard
from warn.evaluation.alerts import AlertRecord, AlertReplay
from warn.evaluation.cells import Truth
from warn.forecasting import forecast_at
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.intake.assembly import assemble
from warn.intake.checks import screen
from warn.intake.pull import pull
from warn.job.settings import Job
from warn.models.settings import Ensemble
from warn.plan import Plan
from warn.store.database import scratch_state
from warn.store.doubts import Heard
from warn.store.sources import source_doubts

PANELS = [
    "vietnam",
    "thailand",
    "laos",
    "nicaragua",
    "jakarta",
    "minas-gerais",
    "philippines",
    "malawi",
    "leishmaniasis",
]
HELD_OUT = {"cambodia": "monthly", "hungary-chickenpox-weekly": "weekly", "england-measles-weekly": "weekly"}
EPIDEMIC_YEAR, ORDINARY_YEAR, EARLY = 2, 1.25, 0.3


def as_given(job: Job) -> Panel:
    """The panel before the checks. The sources' own doubts are printed here, because they have no origin."""
    with scratch_state() as db:
        pull(db, job, job.now(), cache=None)
        for doubt in source_doubts(db, job.name, job.calendar, job.sources):
            print(f"  {job.name}, on reading: {doubt.message}")
        return assemble(db, job, today=None).panel


def panels(held_out: bool, read: Callable[[Job], Panel] = read_panel) -> Iterator[tuple[str, Panel]]:
    with tempfile.TemporaryDirectory() as folder:
        for name in PANELS:
            write_job(name, Path(folder))
            panel = read(load_job(Path(folder) / f"{name}.toml"))
            yield name, panel.until(panel.origin())
    for name, frequency in HELD_OUT.items() if held_out else ():
        source = {"type": "file", "path": str(SHARED / "data" / "panels" / f"{name}.csv")}
        yield name, read(make_job(name, frequency=frequency, source=[source]))


def replay(panel: Panel, risk: Risk, origins: list[str]) -> AlertRecord:
    truth = Truth(panel, risk)
    alerts = AlertReplay(truth)
    for origin in origins:
        alerts.see(forecast_at(panel, origin, Plan(Ensemble(), truth.risk)))
    return alerts.record()


def years_of(panel: Panel) -> Iterator[dict[str, Any]]:
    """Each complete year that has a usual: its size by two yardsticks, and how the area's state treated it."""
    areas = AreaHistory(DistrictHistory(panel, Risk()))
    table = pd.DataFrame(
        {"year": map(year_of, areas.periods), "value": areas.values[0], "usual": areas.usual.values[0]}
    )
    table["epidemic"] = areas.ranks[0] == STATES.index(EPIDEMIC)
    table["called"] = table["epidemic"] & ~table["epidemic"].shift(fill_value=False)
    complete = {
        year: rows for year, rows in table.groupby("year") if rows["value"].count() >= 0.9 * panel.calendar.per_year
    }
    for year, rows in complete.items():
        if rows["usual"].count() >= 0.9 * len(rows):
            total, earlier = rows["value"].sum(), [complete[y]["value"].sum() for y in complete if year - 8 <= y < year]
            so_far = rows["value"].cumsum()[rows["epidemic"]]
            yield {
                "usual": total / rows["usual"].sum(),
                "median of earlier years": total / np.median(earlier),
                "early": bool(len(so_far) and so_far.iloc[0] < EARLY * total),
                "called": rows["called"].any(),
                "in epidemic": rows["epidemic"].any(),
            }


def calls(found: dict[str, Panel]) -> None:
    years = pd.DataFrame({"panel": name, **year} for name, panel in found.items() for year in years_of(panel))
    for yardstick in ("usual", "median of earlier years"):
        large, ordinary = years[yardstick] >= EPIDEMIC_YEAR, years[yardstick] <= ORDINARY_YEAR
        counts = (
            pd.DataFrame(
                {
                    "epidemic years": large,
                    "called early": large & years["early"],
                    "ordinary years": ordinary,
                    "called": ordinary & years["called"],
                    "or carried over": ordinary & years["in epidemic"],
                }
            )
            .groupby(years["panel"], sort=False)
            .sum()
        )
        print(f"Years against the {yardstick}:", pd.concat([counts, counts.sum().to_frame("all").T]), "", sep="\n")


def noise(found: dict[str, Panel]) -> None:
    """Beside a rule that announces every move up, with no floor on incidence and with the `sd` limits."""
    panel, rows = found["nicaragua"], {}
    for scheme, every_move in (("endemic", {"method": "sd"}), ("incidence", {"floor": 0})):
        for year in (2011, 2019, 2021):
            origins = panel.calendar.span(f"{year - 2}-W01", f"{year}-W52")
            now = replay(panel, Risk(scheme=scheme), origins).escalations[year]
            plain = replay(panel, Risk(scheme=scheme, calm=1, **every_move), origins[-65:]).escalations[year]
            rows[scheme, year] = now | {
                "all": sum(now.values()),
                "every move up": plain["observed"] + plain["forecast"],
            }
    print("Escalations in Nicaragua:", pd.DataFrame(rows).T, "", sep="\n")


def priorities(found: dict[str, Panel]) -> None:
    print("The share of hindsight's excess that the first five priorities held:")
    for name, panel in found.items():
        if len(panel.districts) > 5:
            per_year = panel.calendar.per_year
            columns = range(2 * per_year, len(panel.periods) - 3, 1 if per_year == 12 else 5)
            origins = [panel.periods[column] for column in columns if not np.isnan(panel.values[:, column]).all()]
            print(f"  {name}: {replay(panel, Risk(), origins).excess_held:.1%}")


def limits(found: dict[str, Panel]) -> None:
    """How often districts are high, and how far the limit of high jumps from one period to the next, from year 4 on."""
    rows = {}
    for name, panel in found.items():
        for method in ("robust", "sd"):
            scale, later = build_scale(panel, Risk(scheme="endemic", method=method)), 3 * panel.calendar.per_year
            ranks, jumps = scale.classify(panel.values)[:, later:], np.abs(np.diff(np.log(scale.cuts[:, later:, 1])))
            rows[name, method] = {
                "high": (ranks == 2).sum() / (ranks >= 0).sum(),
                "jump, 99th percentile": np.exp(np.nanpercentile(jumps, 99)),
            }
    print(pd.DataFrame(rows).T.unstack().round(2))


def doubts(found: dict[str, Panel]) -> None:
    """The live checks at every origin, on the data up to it. A doubt counts each time that a person would be told."""
    job, rows = make_job("doubts", source=[{"type": "file", "path": "unread.csv"}]), {}
    for name, panel in found.items():
        heard: Heard = set()
        kinds: Counter[str] = Counter()
        origins = [
            period for period, values in zip(panel.periods, panel.values.T, strict=True) if not np.isnan(values).all()
        ]
        for origin in origins:
            standing = screen(panel.until(origin), job).doubts
            for doubt in not_yet_heard(standing, heard):
                kinds[doubt.kind] += 1
                print(f"  {name}, {origin}: {doubt.message}")
            heard = causes_and_locations(standing)
        years = round(len(origins) / panel.calendar.per_year)
        rows[name] = {"cycles": len(origins), "years": years, "doubts": kinds.total(), **kinds}
    table = pd.DataFrame(rows).T.fillna(0).astype(int)
    print("Doubts:", pd.concat([table, table.sum().to_frame("all").T]), "", sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calls, noise, priorities, limits, doubts)}
    pd.set_option("display.width", 200, "display.max_columns", 20)
    loaded = dict(panels("held-out" in sys.argv))
    for name in [name for name in sys.argv[1:] if name in parts] or parts:
        # The doubts are counted on the data as it was given, with no value left out by the checks.
        parts[name](dict(panels("held-out" in sys.argv, as_given)) if name == "doubts" else loaded)
