"""Simulated situations, with forecasts that each test dictates."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from warn.channels.message import TABLE
from warn.core.districts import District
from warn.core.panel import Panel
from warn.core.prediction import LEVELS, Prediction, Task
from warn.core.risk.scale import build_scale
from warn.evaluation.record import TrackRecord
from warn.forecasting import SILENT_AFTER, Forecast
from warn.geo.locate import Geography
from warn.job.settings import Job
from warn.report.compose import compose
from warn.report.figures import Figures
from warn.report.situation import Edition, Situation
from warn.rule.areas import find_areas, states_at
from warn.rule.outlook import find_outlooks, outlook_horizons
from warn.rule.reports import Reports
from warn.rule.review import review

NOW = datetime(2024, 7, 3, 6, 0, tzinfo=UTC)
POPULATION = 1_200_000
"""A month's cases equal the yearly rate per 100,000: medium from 55 cases, high from 101."""
NAN = float("nan")
RECORD = TrackRecord(False, "2023-01", "2024-06", 1200, 0.81, 0.74, 50, 31, 20, 60, 45, 0.058, 0.064, "better")


def make_job(**keys):
    keys["risk"] = {"probability": 0.35} | keys.get("risk", {})
    return Job.model_validate(
        {"name": "dengue", "title": "Dengue", "source": [{"type": "file", "path": "cases.csv"}]} | keys
    )


def make_situation(districts, *, origin="2024-06", job=None, counts=True, contributions=None, placed=False, **fields):
    """`districts` maps a name to its values up to the origin, and its median at each horizon."""
    job = job or make_job()
    length = max(len(history) for history, _ in districts.values())
    values = np.array([[NAN] * (length - len(history)) + list(history) for history, _ in districts.values()], float)
    panel = Panel(
        job.calendar,
        tuple(District(f"D{index}", name) for index, name in enumerate(districts)),
        tuple(job.calendar.span(job.calendar.shift(origin, 1 - length), origin)),
        {job.risk.target: values, "population": np.full(values.shape, float(POPULATION))},
        job.risk.target,
    )
    task = Task(panel, build_scale(panel, job.risk, max(job.horizons)), job.horizons, job.risk)
    medians = np.array([medians for _, medians in districts.values()], float)
    prediction = replace(
        Prediction.from_quantiles(medians[..., None] * (LEVELS + 0.4975), task),
        contributions={name: np.full(medians.shape, push) for name, push in (contributions or {}).items()},
    ).only(~np.isnan(values[:, -SILENT_AFTER:]).all(axis=1))
    centres = {
        location: (100 + i % 23 * 0.2, 10 + i // 23 * 0.2 + i % 2 * 0.1) for i, location in enumerate(panel.locations)
    }
    defaults = {"issued_at": NOW, "geography": Geography(centres if placed else {})}
    forecast = Forecast(job.plan, task, prediction if counts else replace(prediction, quantiles=None))
    return Situation(job, forecast=forecast, **_reviewed(job, forecast, panel), **defaults | fields)


def with_panel(situation, panel):
    return replace(situation, **_reviewed(situation.job, situation.forecast, panel))


def _reviewed(job, forecast, panel):
    reports = Reports(panel, job.risk)
    horizons = outlook_horizons(panel, job.horizons)
    areas = find_areas(panel.until(forecast.origin), job.risk, job.heading, max(horizons))
    # Beyond the job's horizons, its last forecast goes on.
    steps = np.searchsorted(job.horizons, horizons).clip(max=len(job.horizons) - 1)
    far = Forecast(
        job.plan, replace(forecast.task, horizons=horizons), forecast.prediction.changed(lambda x: x[:, steps])
    )
    has_totals = panel.is_count and forecast.prediction.quantiles is not None
    return {
        "reports": reports,
        "areas": areas,
        "outlooks": find_outlooks(far, job.horizons, reports, areas) if has_totals else {},
        "ledger": review(forecast, reports, states_at(areas, len(forecast.panel.periods) - 1), None).ledger,
    }


def changes_in(situation):
    return review(situation.forecast, situation.reports, situation.ledger.states, None).present


def message_for(situation, changes=None, **keys):
    edition = Edition("first", "changes", changes_in(situation) if changes is None else tuple(changes), **keys)
    (message,), problems = compose(Figures(situation), [edition])
    assert problems == []
    return message


def ordinary(**keys):
    return make_situation(
        {
            "Aru": ([20, 60, 412], [300, 200, 90]),
            "Bima": ([10, 20, 30], [40, 150, 90]),
            "Cirebon": ([150, 160, 170], [150, 150, 150]),
            "Dili": ([150, 160, 20], [10, 10, 10]),
            "Ende": ([10, 12, NAN], [10, 10, 10]),
            "Flores": ([NAN], [0, 0, 0]),
            "Gowa": ([10, 10, 70], [60, 60, 60]),
        },
        **keys,
    )


def epidemic(latest=(900, 2600, 700, 500, 300, 200), **keys):
    """Four ordinary years and then two bad months in six towns. A village has just reached high with 8 cases."""
    districts = {f"Town {i}": ([100] * 52 + [cases // 2, cases], [cases] * 3) for i, cases in enumerate(latest)}
    situation = make_situation(districts | {"Village": ([0] * 53 + [8], [8] * 3)}, **keys)
    situation.panel.population[-1] = 5000
    return with_panel(situation, situation.panel)


def crowded(count, **keys):
    rising = [([10, 20, 400], [300] * 3), ([10, 20, 30], [200] * 3), ([10, 20, 60], [200] * 3), ([0, 0, 0], [60] * 3)]
    return make_situation({f"São Sebastião do Rio Verde {i}": rising[i % 4] for i in range(count)}, **keys)


def hostile():
    names = [
        "Bcc: x\ny",
        "<i>x",
        "<!channel>",
        "=1+1",
        r"$\frac$",
        "../x",
        "{{ 7*7 }} %(name)s",
        '" src="cid:map.png',
        "W" * 300,
    ]
    job = make_job(title="<script>1</script>", risk={"classes": ["<i>a", r"$\frac$", "=b"]}, actions={"=b": ["<i>Go"]})
    districts = {name: ([10, 20, 400 - i], [300] * 3) for i, name in enumerate(names)}
    return make_situation(districts, job=job, placed=True)


def table_of(message):
    return list(csv.DictReader(io.StringIO(message.files[TABLE].decode("utf-8-sig"))))


def slack_text(message):
    parts = [part for block in message.blocks for part in [block.get("text"), *block.get("elements", [])] if part]
    return "\n".join(part["text"] for part in parts)


def every_form(message):
    """The words of the text, HTML and Slack versions."""
    visible = html.unescape(re.sub(r"<[^>]*>", "", message.html.split("<body")[1].split(">", 1)[1]))
    return [" ".join(text.split()) for text in (message.text, visible, slack_text(message))]
