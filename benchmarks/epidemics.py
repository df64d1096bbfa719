"""The alert rule on the real panels: when epidemics are called, how much is sent, and how good the priorities are.

python benchmarks/epidemics.py [calls] [noise] [priorities] [limits] [doubts] [held-out]

Without `held-out`, the three panels that are kept for judging are left out.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from outbreaks import CHOSEN_ON, counts_of, panel_of
from outbreaks import HELD_OUT as GERMAN_HELD_OUT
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
PROVINCES = ("vietnam", "thailand", "laos", "nicaragua", "philippines", "cambodia", "hungary-chickenpox-weekly")
EPIDEMIC_YEAR, ORDINARY_YEAR, EARLY, LEAST_YEAR = 2, 1.2, 0.3, 100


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
    """Each area's complete years that have a usual: their size, and how the area's state treated them."""
    areas = AreaHistory(DistrictHistory(panel, Risk()))
    for value, usual, ranks in zip(areas.values, areas.usual.values, areas.ranks, strict=True):
        table = pd.DataFrame({"year": map(year_of, areas.periods), "value": value, "usual": usual, "rank": ranks})
        table["epidemic"] = ranks == STATES.index(EPIDEMIC)
        table["called"] = table["epidemic"] & ~table["epidemic"].shift(fill_value=False)
        table["usual at a record"] = (ranks == 0) & (table["value"] > table["value"].cummax().ffill().shift().clip(1))
        whole = 0.9 * panel.calendar.per_year
        complete = {year: rows for year, rows in table.groupby("year") if rows["value"].count() >= whole}
        for year, rows in complete.items():
            total, earlier = rows["value"].sum(), [complete[y]["value"].sum() for y in complete if year - 8 <= y < year]
            if len(earlier) < 3 or rows["usual"].count() < whole:
                continue
            is_large = total >= max(EPIDEMIC_YEAR * np.median(earlier), LEAST_YEAR)
            is_ordinary = total <= ORDINARY_YEAR * np.median(earlier)
            so_far = rows["value"].cumsum()[rows["epidemic"]]
            in_trough = rows["epidemic"] & (
                rows["value"] < np.median([complete[y]["value"].max() for y in complete if year - 8 <= y < year]) / 3
            )
            yield {
                "years": 1,
                "epidemic years": is_large,
                "called early": is_large and len(so_far) > 0 and so_far.iloc[0] < EARLY * total,
                "ordinary years": is_ordinary,
                "called": is_ordinary and rows["called"].any(),
                "or carried over": is_ordinary and rows["epidemic"].any(),
                "usual above all": rows["usual"].sum() > 1.02 * max(earlier) + 1,
                "usual at a record": rows["usual at a record"].sum(),
                "periods": len(rows),
                "in epidemic": rows["epidemic"].sum(),
                "in a trough": in_trough.sum(),
            }


def calls(found: dict[str, Panel]) -> None:
    """For each whole panel, and then with each of its provinces or states as an area too."""
    germany = {name: by_state(name) for name in CHOSEN_ON + (GERMAN_HELD_OUT if "held-out" in sys.argv else ())}
    parts = {
        name: each_an_area(panel) for name, panel in (found | germany).items() if name in PROVINCES or name in germany
    }
    for panels_of_a_size in (found | germany, parts):
        _print_calls(panels_of_a_size)


def by_state(disease: str) -> Panel:
    states = pd.read_csv(SHARED / "data/germany/counties.csv", dtype=str, index_col="county")["state"]
    return panel_of(counts_of(disease).T.groupby(states).sum().T)


def each_an_area(panel: Panel) -> Panel:
    return panel.with_districts(tuple(replace(each, parent=each.location) for each in panel.districts))


def _print_calls(found: dict[str, Panel]) -> None:
    years = pd.DataFrame({"panel": name, **year} for name, panel in found.items() for year in years_of(panel))
    counts = years.groupby("panel", sort=False).sum()
    print(pd.concat([counts, counts.sum().to_frame("all").T]), "", sep="\n")


def noise(found: dict[str, Panel]) -> None:
    """The districts' escalations in a year, under the incidence scheme, by the size of the nation's year."""
    rows = {}
    for name in ("vietnam", "thailand", "nicaragua", "cambodia"):
        if panel := found.get(name):
            totals = pd.Series(np.nansum(panel.values, axis=0)).groupby(list(map(year_of, panel.periods))).sum()
            sizes = (totals / totals.rolling(8, min_periods=3).median().shift()).dropna()
            origins = [period for period in panel.periods if year_of(period) >= sizes.index[0] - 1]
            record = replay(panel, Risk(scheme="incidence" if panel.population is not None else "endemic"), origins)
            every = {year: sum(kinds.values()) - kinds["area"] for year, kinds in record.escalations.items()}
            table = pd.DataFrame({"all": every, "unusual": record.unusual}).loc[sizes.index]
            rows[name, "ordinary"] = table[sizes <= ORDINARY_YEAR].mean()
            rows[name, "epidemic"] = table[sizes >= EPIDEMIC_YEAR].mean()
    print("Escalations in a year:", pd.DataFrame(rows).T.round(), "", sep="\n")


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
