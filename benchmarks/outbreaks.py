"""Finding outbreaks in Germany's counties, beside Farrington's method. The planted outbreaks are simulated.

python benchmarks/outbreaks.py [planted] [clusters] [speed] [held-out]

Without `held-out`, only the diseases that the constants were chosen on are used. Farrington needs Debian's
r-cran-surveillance. It is slow, so it is run on a seeded sample of counties, and its alarms are kept in a
temporary folder.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import ROOT, SHARED

sys.path.insert(0, str(ROOT))

from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.periods import Calendar
from warn.core.risk.settings import Risk
from warn.history.districts import DistrictHistory

CHOSEN_ON, HELD_OUT = ("tick-borne-encephalitis", "hepatitis-c", "chickenpox", "influenza"), ("mumps", "haemophilus")
RARE = ("hepatitis-c", "tick-borne-encephalitis", "mumps", "haemophilus")
FIRST_JUDGED = {"mumps": "2019-W05", "chickenpox": "2019-W05"}
"""Farrington needs five earlier years, and these begin in 2014. The others are judged from DEFAULT_FIRST."""
DEFAULT_FIRST = "2016-W01"
SAMPLE, SIZES, LEAST_CASES, WEEKS_AFTER = 50, (3, 5, 10), 3, 3
KEPT = Path(tempfile.gettempdir()) / "warn-farrington"


def counts_of(disease: str) -> pd.DataFrame:
    """Weeks × the counties that exist in every year."""
    return pd.read_csv(SHARED / "data/germany" / f"{disease}.csv.gz", index_col=0).dropna(axis=1)


def plant(counts: pd.DataFrame, first: int, seed: int = 0) -> tuple[pd.DataFrame, list[tuple[int, int, int]]]:
    """Add one outbreak to each county in each year, after Noufaily and others (2013).

    Gives the counts, and each outbreak's county, first week and last week.
    """
    random, planted, outbreaks = np.random.default_rng(seed), counts.to_numpy(float, copy=True), []
    # The standard deviation is that of the half-year around the outbreak, without its slow changes.
    variances = (counts.diff() ** 2 / 2).rolling(27, center=True, min_periods=1).mean().to_numpy()
    for county in range(counts.shape[1]):
        for year in range(first, len(counts) - 51, 52):
            start = year + random.integers(52 - 10)
            size = max(random.poisson(random.choice(SIZES) * variances[start, county] ** 0.5), LEAST_CASES)
            weeks = start + random.lognormal(0, 0.5, size).astype(int).clip(max=6)
            np.add.at(planted[:, county], weeks, 1)
            outbreaks.append((county, weeks.min(), weeks.max()))
    return pd.DataFrame(planted, counts.index, counts.columns), outbreaks


def panel_of(counts: pd.DataFrame) -> Panel:
    districts = tuple(District(name, name) for name in counts.columns)
    cases = {"disease_cases": np.ascontiguousarray(counts.to_numpy(float).T)}
    return Panel(Calendar("weekly").including(counts.index), districts, tuple(counts.index), cases)


def warn_alarms(counts: pd.DataFrame, **risk: object) -> np.ndarray:
    """Weeks × counties: a class above the lowest. Each week's limits come from the weeks before it."""
    return DistrictHistory(panel_of(counts), Risk(**risk)).ranks.T > 0


def run_farrington(counts: Path, first: str, alarms: Path) -> None:
    subprocess.run(["Rscript", ROOT / "benchmarks/farrington.R", counts, first, alarms], check=True)


def farrington_alarms(counts: pd.DataFrame, first: str) -> np.ndarray:
    text = counts.astype(int).to_csv()
    given = KEPT / f"{hashlib.sha256((first + text).encode()).hexdigest()[:16]}.csv"
    if not (alarms := given.with_suffix(".alarms")).exists():
        KEPT.mkdir(exist_ok=True)
        given.write_text(text, encoding="utf-8")
        run_farrington(given, first, alarms)
    return pd.read_csv(alarms, index_col=0).reindex(counts.index, fill_value=0).to_numpy(bool)


def scores(alarms: np.ndarray, outbreaks: list[tuple[int, int, int]], first: int) -> dict[str, float]:
    """An outbreak is found if any of its weeks has an alarm. Any other alarm is false, but for the weeks just after."""
    false, delays = alarms.copy(), []
    for county, start, last in outbreaks:
        delays += np.flatnonzero(alarms[start : last + 1, county])[:1].tolist()
        false[start : last + WEEKS_AFTER + 1, county] = False
    found, false_alarms = len(delays) / len(outbreaks), 52 * false[first:].mean()
    return {"found": found, "false a county-year": false_alarms, "delay in weeks": np.mean(delays)}


def trial(disease: str) -> tuple[pd.DataFrame, np.ndarray, list[tuple[int, int, int]], int]:
    """All counties with their outbreaks, the sample, the sample's outbreaks, and the first week that is judged."""
    counts = counts_of(disease)
    first = counts.index.get_loc(FIRST_JUDGED.get(disease, DEFAULT_FIRST))
    counts, outbreaks = plant(counts, first)
    sample = np.sort(np.random.default_rng(0).choice(counts.shape[1], SAMPLE, replace=False))
    places = {county: place for place, county in enumerate(sample)}
    return counts, sample, [(places[county], *weeks) for county, *weeks in outbreaks if county in places], first


def planted(diseases: tuple[str, ...]) -> None:
    rows = {}
    for disease in diseases:
        counts, sample, outbreaks, first = trial(disease)
        theirs = scores(farrington_alarms(counts.iloc[:, sample], counts.index[first]), outbreaks, first)
        rows["Farrington", disease] = theirs
        rows["warn", disease] = scores(warn_alarms(counts)[:, sample], outbreaks, first)
        for deviations in np.arange(1.5, 6, 0.1):
            ours = scores(
                warn_alarms(counts, scheme="endemic", thresholds=(deviations, 9))[:, sample], outbreaks, first
            )
            if ours["found"] < theirs["found"]:
                break
            rows["warn, finding as many", disease] = ours
    table = pd.DataFrame(rows).T.sort_index(level=0, sort_remaining=False)
    print(table.round(2), table.groupby(level=0).mean().round(3), "", sep="\n")


def cluster_alerts(counts: pd.DataFrame, alarms: np.ndarray) -> list[float]:
    """A cluster is six cases in six weeks, after at most two in the half-year before.

    Gives the case at which each was alerted, or infinity. The first two years are left for learning.
    """
    values, found = counts.to_numpy(), []
    before, during = counts.rolling(26).sum().shift(1), counts.rolling(6).sum().shift(-5)
    ended = np.zeros(values.shape[1])
    for week, county in np.argwhere(((before <= 2) & (during >= 6) & (counts > 0)).to_numpy()):
        if week >= max(104, ended[county]):
            ended[county], weeks = week + 26, slice(week, week + 6)
            found.append(values[weeks, county].cumsum()[alarms[weeks, county]].min(initial=np.inf))
    return found


def clusters(diseases: tuple[str, ...]) -> None:
    for disease in (each for each in diseases if each in RARE):
        counts = counts_of(disease).astype(float)
        cases = np.array(cluster_alerts(counts, warn_alarms(counts)))
        alerted = cases[np.isfinite(cases)]
        print(f"{disease}: {len(alerted)} of {len(cases)} clusters alerted, typically at case {np.median(alerted):g}")


def processor_seconds() -> float:
    """Those of the finished child processes. Unlike the clock, they do not depend on what else the machine runs."""
    return os.times().children_user + os.times().children_system


def speed(diseases: tuple[str, ...]) -> None:
    """Whole processes on the same counties. Farrington judges the 19 years that have five before them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        counts = counts_of("hepatitis-c").iloc[:, :SAMPLE].astype(int)
        counts.to_csv(folder / "wide.csv")
        counts.stack().rename("disease_cases").rename_axis(["time_period", "location"]).to_csv(folder / "cases.csv")
        (folder / "job.toml").write_text('frequency = "weekly"\n[[source]]\ntype = "file"\npath = "cases.csv"\n')
        command = [sys.executable, "-m", "warn", "--jobs", folder, "--state", folder / "state"]
        began = processor_seconds()
        for arguments in (["pull", "job"], ["export", "job", "observations", "--classes"]):
            subprocess.run([*command, *arguments], check=True, capture_output=True)
        ours = processor_seconds() - began
        run_farrington(folder / "wide.csv", "2006-W05", folder / "alarms.csv")
        theirs = processor_seconds() - began - ours
    print(f"warn {ours:.1f} s, Farrington {theirs:.0f} s: {theirs / ours:.0f} times as fast")


if __name__ == "__main__":
    pd.set_option("display.width", 200, "display.max_columns", 20)
    parts = {part.__name__: part for part in (planted, clusters, speed)}
    for name in [name for name in sys.argv[1:] if name in parts] or parts:
        parts[name](HELD_OUT if "held-out" in sys.argv else CHOSEN_ON)
