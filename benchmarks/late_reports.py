"""Late reports: real delays, replayed as one export a week.

python benchmarks/late_reports.py [estimates] [forecasts] [states] [cycles] [held-out]

Without `held-out`, only simulated delays and Puerto Rico's first ten years are used. `cycles` writes each export to a
file and runs the real cycle on it. The other parts build the same panels in memory, which is much quicker.
"""

import logging
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import time_machine
from timing import ROOT, SHARED

sys.path.insert(0, str(ROOT))

import warn
from warn.base.arrays import Floats
from warn.core.areas import EPIDEMIC, STATES
from warn.core.districts import District
from warn.core.late_reports import complete
from warn.core.panel import VINTAGE_DEPTH, VINTAGE_PERIODS, Panel, Vintage
from warn.core.periods import Calendar
from warn.core.risk.settings import Risk
from warn.forecasting import forecast_at
from warn.history.areas import AreaHistory
from warn.history.districts import DistrictHistory
from warn.intake.assembly import assemble
from warn.job.settings import Job
from warn.store.database import open_state

WEEKS = Calendar("weekly")
AGES = 4
CYCLES = 60
LEARNING = 8
"""The first exports of a replay are not scored."""


@dataclass(frozen=True)
class Replay:
    name: str
    places: list[str]
    start: date
    known: Floats
    """Districts × weeks × age: the count as it stood that many weeks later. The last age holds the full count."""
    scored: range
    first_cycle: int = 0

    @property
    def full(self) -> Floats:
        return self.known[..., -1]

    def export(self, week: int, first: int = 0) -> Floats:
        """The counts from week `first` on, as they stood just after `week` ended."""
        columns = np.arange(first, week + 1)
        return self.known[:, columns, (week - columns).clip(max=self.known.shape[2] - 1)]

    def periods(self, week: int) -> list[str]:
        return WEEKS.span(WEEKS.containing(self.start), WEEKS.containing(self.start + timedelta(weeks=week)))

    def panel(self, week: int, first_export: int = VINTAGE_DEPTH) -> Panel:
        """What a job holds after that week's export."""
        exports = range(max(week - VINTAGE_PERIODS - 1, first_export), week + 1)
        vintages = tuple(Vintage(each, self.export(each, each + 1 - VINTAGE_DEPTH)[:, ::-1]) for each in exports)
        districts = tuple(District(place, place) for place in self.places)
        variables = {"disease_cases": self.export(week)}
        return Panel(WEEKS, districts, tuple(self.periods(week)), variables, vintages=vintages)


def puerto_rico(held_out: bool) -> Replay:
    table = pd.read_csv(SHARED / "data/delays/puerto-rico-dengue.csv", parse_dates=["onset_week", "report_week"])
    start = table["onset_week"].min()
    week, delay = (table["onset_week"] - start).dt.days // 7, (table["report_week"] - table["onset_week"]).dt.days // 7
    cases = np.zeros((1, week.max() + 1, delay.max() + 1))
    np.add.at(cases[0], (week, delay), table["cases"])
    half = (date(2000, 7, 3) - start.date()).days // 7
    # The file ends before its last weeks are complete, so they are not scored.
    scored = range(half, week.max() - 12) if held_out else range(VINTAGE_DEPTH + LEARNING, half)
    name = "Puerto Rico, " + ("2000-2010" if held_out else "1990-2000")
    first_cycle = (date(2007 if held_out else 1998, 3, 1) - start.date()).days // 7
    return Replay(name, ["Puerto Rico"], start.date(), cases.cumsum(axis=2), scored, first_cycle)


def germany() -> Replay:
    """An export is made on a Thursday. Its count for the running week is left out, as a count so far would be."""
    table = pd.read_csv(SHARED / "data/delays/germany-influenza.csv", parse_dates=["date"])
    table = table[(table["location"] != "DE") & (table["age_group"] == "00+")]
    rows, places = pd.factorize(table["location"])
    week = (table["date"] - table["date"].min()).dt.days // 7
    known = np.full((len(places), week.max() + 1, 12), np.nan)
    known[rows, week] = table.filter(like="value_").fillna(0).cumsum(axis=1).to_numpy()[:, 1:].clip(0)
    scored = range(VINTAGE_DEPTH + LEARNING, week.max() - 12)
    return Replay("Germany's states", list(places), table["date"].min().date(), known, scored, 130)


def simulated() -> Replay:
    """Twenty districts of every size, each with its own delay. Delays vary by week, and double in the last year."""
    random, weeks = np.random.default_rng(0), np.arange(260)
    swing = np.sin(weeks / 52 * 2 * np.pi) + random.normal(0, 0.1, 260).cumsum()
    own = random.normal(0, 0.05, (20, 260)).cumsum(axis=1)
    cases = random.poisson(np.geomspace(0.5, 200, 20)[:, None] * np.exp(swing + own))
    pace = random.uniform(0.2, 0.6, (20, 1)) * np.where(weeks < 208, 1, 0.5)
    known = np.zeros((20, 260, 20))
    for age in range(19):
        chance = (pace * random.lognormal(0, 0.2, 260) * random.lognormal(0, 0.15, (20, 260))).clip(max=1)
        known[..., age] = known[..., age - 1] + random.binomial(cases - known[..., age - 1].astype(int), chance)
    known[..., -1] = cases
    return Replay("Simulated", [f"D{row}" for row in range(20)], date(2015, 1, 5), known, range(20, 256), 170)


def simulated_prompt() -> Replay:
    """Twelve districts with sharp seasons. Nearly all is known at once, but one report in ten leaves a backlog."""
    random, weeks = np.random.default_rng(0), np.arange(260)
    swing = 3 * np.sin(weeks / 52 * 2 * np.pi) + random.normal(0, 0.2, (12, 260))
    cases = random.poisson(np.geomspace(10, 200, 12)[:, None] * np.exp(swing))
    late = np.where(random.random((12, 260)) < 0.1, random.uniform(0, 0.4, (12, 260)), 0.01)
    missing = random.binomial(cases, late)[..., None] * (np.arange(8) < random.integers(1, 8, (12, 260, 1)))
    places = [f"D{row}" for row in range(12)]
    return Replay("Simulated, prompt", places, date(2015, 1, 5), 1.0 * cases[..., None] - missing, range(20, 256), 170)


def simulated_nearly_complete() -> Replay:
    """Fifty districts with steep seasons. 88-97% is known at once, and one count in seven is revised down."""
    random, weeks, shape = np.random.default_rng(0), np.arange(160), (50, 160)
    swing = 4 * np.exp(3 * np.cos(weeks / 52 * 2 * np.pi) - 3) + random.normal(0, 0.12, shape)
    cases = random.poisson(np.geomspace(0.5, 100, 50)[:, None] * np.exp(swing))
    late = random.uniform(0.03, 0.12, (50, 1)) * random.lognormal(-0.05, 0.3, 160) * random.lognormal(-0.2, 0.6, shape)
    known, missing = np.zeros((*shape, 6)), random.binomial(cases, late.clip(max=1))
    for age in range(5):
        known[..., age], missing = cases - missing, random.binomial(missing, 0.4)
    known[..., 0] += random.binomial(cases, 0.12) * (random.random(shape) < 1 / 7)
    known[..., -1] = cases
    places = [f"D{row}" for row in range(50)]
    return Replay("Simulated, nearly complete", places, date(2015, 1, 5), known, range(20, 152), 90)


def simulated_backlogs() -> Replay:
    """Eight districts with ordinary seasons. Twice a year, up to twelve weeks wait to be entered.

    A backlog is cleared at once or over four weeks. Reports are otherwise prompt, or late, in alternate years.
    """
    random, weeks = np.random.default_rng(0), np.arange(416)
    cases = random.poisson(np.geomspace(2, 40, 8)[:, None] * np.exp(np.sin(weeks / 52 * 2 * np.pi)))
    exports = weeks[:, None] + np.arange(20)
    shares = np.where(exports // 52 % 2, 1 - 0.6 ** np.arange(1, 40, 2), 1)
    for end in range(117, 416, 26):
        behind = slice(end - random.integers(4, 13), end)
        shares[behind] *= 0.25 + 0.75 * ((exports[behind] + 1 - end) / random.choice([1, 4])).clip(0, 1)
    luck = np.where(np.arange(cases.max()) < cases[..., None], random.random((*cases.shape, cases.max())), 2)
    known = (luck[:, :, None] < np.maximum.accumulate(shares, axis=1)[..., None]).sum(axis=-1)
    places = [f"D{row}" for row in range(8)]
    return Replay("Simulated, backlogs", places, date(2015, 1, 5), 1.0 * known, range(110, 396), 170)


def estimates(replay: Replay) -> None:
    """The mean absolute error by age, and how often the range held the full count."""
    every = np.arange(len(replay.places))
    groups = {"districts": every[:, None]} | ({"total": every[None]} if len(every) > 1 else {})
    records = []
    for week in replay.scored:
        panel = replay.panel(week)
        completed = complete(panel)
        for age in range(AGES):
            for group, members in groups.items():
                for rows in members:
                    raw, truth = panel.values[rows, week - age].sum(), replay.full[rows, week - age].sum()
                    found = completed.full_count(rows, week - age)
                    held = found.lower <= truth <= found.upper if found else np.nan
                    error = (found.value if found else raw) - truth
                    records.append((group, age, raw == 0, truth, abs(raw - truth), abs(error), error, held))
    table = pd.DataFrame(records, columns=["of", "age", "zero", "full", "raw", "estimate", "bias", "covered"])
    latest_two, zeros = table[table["age"] < 2], table[(table["age"] == 0) & table["zero"]]
    table = pd.concat([table, latest_two.assign(age="0 and 1"), zeros.assign(age="0, count of 0")]).drop(columns="zero")
    grouped = table.dropna(subset="raw").groupby(["of", "age"], sort=False)
    means = grouped.mean().assign(counts=grouped.size(), ranges=grouped["covered"].count())
    means = means.assign(ratio=means["estimate"] / means["raw"]).round(2)
    print(means.sort_index(level=0, sort_remaining=False).to_string())


def forecasts(replay: Replay) -> None:
    """The default model at every fourth origin after two years: log-CRPS, the median's error, and 80% coverage."""
    plan, records = _job(Path("none.csv")).plan, []
    for week in [week for week in replay.scored[::4] if week >= 104 and week + max(plan.horizons) < replay.scored.stop]:
        panel = replay.panel(week)
        raw = replace(panel, vintages=())
        whole = replace(raw, variables={"disease_cases": replay.full[:, : week + 1]})
        truth = replay.full[:, week + np.array(plan.horizons)]
        for name, given in {"as reported": raw, "corrected": panel, "with no delay": whole}.items():
            forecast = forecast_at(given, given.periods[-1], plan)
            quantiles = forecast.prediction.quantiles
            levels = (np.arange(quantiles.shape[-1]) + 0.5) / quantiles.shape[-1]
            misses = np.log1p(truth)[..., None] - np.log1p(quantiles)
            crps = 2 * np.maximum(levels * misses, (levels - 1) * misses).mean(axis=-1)
            lower, median, upper = (forecast.quantile(level) for level in (0.1, 0.5, 0.9))
            covered = (lower.round() <= truth) & (truth <= upper.round())
            records.append((name, np.nanmean(crps), np.nanmean(abs(median - truth)), covered.mean()))
    print(f"{plan.model.name}, horizons {plan.horizons}, {len(records) // 3} origins")
    print(pd.DataFrame(records, columns=["data", "log-CRPS", "error", "covered"]).groupby("data").mean().round(3))


def states(replay: Replay) -> None:
    """The whole area's state in each week, against the state that the full counts give."""
    # States do not depend on the districts' thresholds, and fixed ones work in the first year too.
    last, risk = replay.panel(replay.scored[-1]), Risk(scheme="value", thresholds=(1, 2))
    whole = replace(last, vintages=(), variables={"disease_cases": replay.full[:, : len(last.periods)]})
    truth = AreaHistory(DistrictHistory(whole, risk)).ranks[0, replay.scored] == STATES.index(EPIDEMIC)
    print(f"full counts: {truth.sum()} weeks of epidemic, in {(np.diff(truth * 1) > 0).sum()} calls")
    told, as_reported, with_estimate = {}, [], []
    for week in replay.scored:
        areas = AreaHistory(DistrictHistory(replay.panel(week), risk), told=told)
        told = areas.states_at(week)
        as_reported.append(areas._reported_ranks[0, week])
        with_estimate.append(areas.ranks[0, week])
    for name, ranks in {"as reported": as_reported, "with the estimate": with_estimate}.items():
        called = np.array(ranks) == STATES.index(EPIDEMIC)
        print(
            f"{name}: {(truth & ~called).sum()} weeks missed, {(called & ~truth).sum()} too many, "
            f"in {(np.diff(called * 1) > 0).sum()} calls"
        )


def cycles(replay: Replay) -> None:
    """Through the real path, with zeros written out and with no row for them."""
    for zeros in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            print("zeros written:" if zeros else "no rows for zeros:", dict(_run_cycles(replay, Path(folder), zeros)))


def _run_cycles(replay: Replay, folder: Path, zeros: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    channel = warn.CallbackChannel(function=lambda message, _: tally.update([message.type]), all_clear=True)
    job = _job(folder / "cases.csv", channel, absent="zero")
    for week in _exports(replay, folder / "cases.csv", zeros):
        outcome = warn.run_cycle(job, folder / "state")
        assert not outcome.problems, outcome.problems
        tally.update(change.kind for change in outcome.changes)
        with open_state(folder / "state") as db:
            assembly = assemble(db, job, job.now().date())
        tally.update({f"weeks with a {doubt.kind} doubt" for doubt in assembly.doubts})
        panel, quick = assembly.panel, replay.panel(week, replay.first_cycle)
        rows = [panel.locations.index(place) for place in replay.places]
        end = quick.periods.index(panel.periods[-1]) + 1
        real, expected = complete(panel).values[rows, -AGES:], complete(quick).values[:, :end]
        tally["weeks whose newest period is absent"] += panel.periods[-1] != quick.periods[-1]
        tally["same estimates"] += np.array_equal(real, expected[:, -AGES:], equal_nan=True)
        tally["largest difference"] = max(tally["largest difference"], int(np.nanmax(abs(real - expected[:, -AGES:]))))
    return tally


def _exports(replay: Replay, file: Path, zeros: bool) -> Iterator[int]:
    """Writes each week's export, and sets the clock to the Monday after that week."""
    for week in range(replay.first_cycle, replay.first_cycle + CYCLES):
        periods = replay.periods(week)
        table = pd.DataFrame(replay.export(week), pd.Index(replay.places, name="location"), periods)
        table = table.melt(var_name="time_period", value_name="disease_cases", ignore_index=False).dropna()
        table[zeros | (table["disease_cases"] > 0)].to_csv(file, float_format="%d")
        now = datetime.combine(WEEKS.last_day(periods[-1]) + timedelta(1), time(9), UTC)
        os.utime(file, (now.timestamp(),) * 2)
        with time_machine.travel(now):
            yield week


def _job(file: Path, *channels: warn.CallbackChannel, **source: str) -> Job:
    sources = [{"type": "file", "path": str(file), **source}]
    return warn.make_job("delays", frequency="weekly", source=sources, channel=list(channels))


def main() -> None:
    logging.disable(logging.WARNING)
    parts = [part for part in (estimates, forecasts, states, cycles) if part.__name__ in sys.argv]
    held_out = "held-out" in sys.argv
    others = [germany] if held_out else [simulated, simulated_prompt, simulated_nearly_complete, simulated_backlogs]
    for replay in [puerto_rico(held_out), *(make() for make in others)]:
        for part in parts or (estimates, forecasts, states, cycles):
            print(f"\n{replay.name}: {part.__name__}", flush=True)
            part(replay)


if __name__ == "__main__":
    main()
