"""Simulated situations, with forecasts that each test dictates."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from warn.channels.message import TABLE
from warn.core.districts import District
from warn.core.panel import SILENT_AFTER, Panel
from warn.core.prediction import LEVELS, Prediction
from warn.evaluation.outcomes import Judged, Outcomes, Rise
from warn.forecasting import Forecast, task_for
from warn.geo.locate import Geography
from warn.intake.histories import area_history, district_history
from warn.job.settings import Job
from warn.report.briefing import Briefing
from warn.report.compose import compose
from warn.report.edition import Edition
from warn.report.links import district_page
from warn.report.site.building import build_site
from warn.rule.changes import Change
from warn.rule.review import review
from warn.situations import Situation
from warn.situations.outlook import find_outlooks, outlook_horizons
from warn.store.database import scratch_state

NOW = datetime(2024, 7, 3, 6, 0, tzinfo=UTC)
POPULATION = 1_200_000
"""A month's cases equal the yearly rate per 100,000: medium from 55 cases, high from 101."""
NAN = float("nan")
RECORD = Outcomes(
    [
        Judged(Change("forecast", "D0", "2024-06", "medium", "high", origin="2024-05"), "came_true", "2024-06", 1),
        Judged(Change("forecast", "D1", "2024-05", "low", "high", origin="2024-04"), "did_not"),
        Judged(Change("forecast", "D1", "2024-08", "low", "high", origin="2024-06"), "open"),
    ],
    [Rise(0, 1, "medium", None, None), Rise(0, 2, "high", 1, "high")],
)
"""For three months of data, as in `ordinary` and `crowded`."""


def make_job(**keys):
    keys["risk"] = {"probability": 0.35} | keys.get("risk", {})
    return Job.model_validate(
        {"name": "dengue", "title": "Dengue", "source": [{"type": "file", "path": "cases.csv"}]} | keys
    )


def make_briefing(
    districts, *, origin="2024-06", job=None, counts=True, contributions=None, placed=False, periods_behind=0, **fields
):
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
    history = district_history(panel, job)
    task = task_for(history, job.horizons)
    medians = np.array([medians for _, medians in districts.values()], float)
    prediction = replace(
        Prediction.from_quantiles(medians[..., None] * (LEVELS + 0.4975), task),
        contributions={name: np.full(medians.shape, push) for name, push in (contributions or {}).items()},
    ).only(~np.isnan(values[:, -SILENT_AFTER:]).all(axis=1))
    centres = {
        location: (100 + i % 23 * 0.2, 10 + i // 23 * 0.2 + i % 2 * 0.1) for i, location in enumerate(panel.locations)
    }
    last_day = job.calendar.last_day(job.calendar.shift(origin, periods_behind))
    defaults = {
        "issued_at": datetime.combine(last_day + timedelta(3), NOW.timetz()),
        "geography": Geography(centres if placed else {}),
    }
    prediction = prediction if counts else replace(prediction, quantiles=None)
    return Briefing(job, **_reviewed(job, history, prediction), **defaults | fields)


def panel_in(briefing):
    return briefing.situation.districts.panel


def with_panel(briefing, panel, prediction=None):
    """The same forecast, unless another is given, beside other data."""
    job, prediction = briefing.job, prediction or briefing.situation.forecast.prediction
    return replace(briefing, **_reviewed(job, district_history(panel, job), prediction))


def _reviewed(job, history, prediction):
    forecast = Forecast(job.plan, history, task_for(history, job.horizons), prediction)
    horizons, areas = outlook_horizons(history.panel, job.horizons), area_history(history, job, None)
    # Beyond the job's horizons, its last forecast goes on.
    steps = np.searchsorted(job.horizons, horizons).clip(max=len(job.horizons) - 1)
    far = Forecast(job.plan, history, task_for(history, horizons), prediction.changed(lambda x: x[:, steps]))
    has_totals = history.panel.is_count and prediction.quantiles is not None
    situation = Situation(forecast, areas, find_outlooks(far, job.horizons, areas) if has_totals else {})
    reviewed = review(situation, None)
    levels = reviewed.ledger.levels
    return {"situation": replace(situation, alert_levels=levels), "review": reviewed}


def changes_in(briefing):
    """Those about districts."""
    return tuple(change for change in briefing.review.present if not change.is_about_area)


def message_for(briefing, changes=None, **keys):
    edition = Edition("first", "changes", changes_in(briefing) if changes is None else tuple(changes), **keys)
    (message,), problems = compose(briefing, [edition])
    assert problems == []
    return message


def ordinary(**keys):
    return make_briefing(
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
    briefing = make_briefing(districts | {"Village": ([0] * 53 + [8], [8] * 3)}, **keys)
    panel_in(briefing).population[-1] = 5000
    return with_panel(briefing, panel_in(briefing))


def crowded(count, **keys):
    rising = [([10, 20, 400], [300] * 3), ([10, 20, 30], [200] * 3), ([10, 20, 60], [200] * 3), ([0, 0, 0], [60] * 3)]
    return make_briefing({f"São Sebastião do Rio Verde {i}": rising[i % 4] for i in range(count)}, **keys)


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
    return make_briefing(districts, job=job, placed=True)


def page_of(briefing, location="D0"):
    """The words of a district's page on the site."""
    with scratch_state() as db, TemporaryDirectory() as folder:
        build_site(db, briefing, Path(folder), "")
        return words_in((Path(folder) / district_page(location)).read_text())


def words_in(markup):
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]*>", " ", markup, flags=re.DOTALL)).split())


def table_of(message):
    return list(csv.DictReader(io.StringIO(message.files[TABLE].decode("utf-8-sig"))))


def slack_text(message):
    parts = [part for block in message.blocks for part in [block.get("text"), *block.get("elements", [])] if part]
    return "\n".join(part["text"] for part in parts)


def every_form(message):
    """The words of the text, HTML and Slack versions."""
    visible = html.unescape(re.sub(r"<[^>]*>", "", message.html.split("<body")[1].split(">", 1)[1]))
    return [" ".join(text.split()) for text in (message.text, visible, slack_text(message))]
