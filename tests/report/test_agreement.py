"""Text, map, table and data all give the same figures, whatever the data."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.report.situations import (
    NAN,
    every_form,
    make_briefing,
    make_job,
    message_for,
    panel_in,
    table_of,
    with_panel,
)
from warn.core.risk.scale import NO_CLASS

pytestmark = pytest.mark.usefixtures("blank_charts")


def test_the_map_gets_each_latest_class_but_none_from_a_district_that_has_gone_silent(monkeypatch):
    drawn = []
    monkeypatch.setattr("warn.maps.draw.draw_map", lambda data, *_: drawn.append(data))
    districts = {"Risen": [1, 1, 1, 400], "Late": [1, 60, NAN, NAN], "Silent": [400, NAN, NAN, NAN], "Low": [1] * 4}
    message_for(make_briefing({name: (history, [1] * 3) for name, history in districts.items()}, placed=True))
    assert drawn[0].bands.clip(max=2).tolist() == [2, 1, NO_CLASS, 0]


def random_briefing(seed):
    random = np.random.default_rng(seed)
    frequency, origin = [("monthly", "2024-06"), ("weekly", "2020-W52"), ("yearly", "2023")][seed % 3]
    risk = [
        {},
        {"scheme": "endemic"},
        {"scheme": "value", "target": "anomaly", "thresholds": [-0.5, 0.25, 9], "classes": list("abcd")},
        {"thresholds": [70], "classes": ["low", "high"], "probability": 0.7},
    ][seed % 4]
    job = make_job(frequency=frequency, horizons=[[1, 2, 3], [2, 9], [1]][seed // 3 % 3], risk=risk)
    values = random.lognormal(2.5, 2, (9, 120 if frequency == "weekly" else 30))
    values = values / 7 - 2 if "target" in risk else values.round()
    values[random.random(values.shape) < 0.3] = NAN
    values[0], values[3, -2:] = NAN, [-1 if "target" in risk else 0, 99999]
    districts = {f"Town {i}": (row, random.lognormal(3, 2, len(job.horizons))) for i, row in enumerate(values)}
    briefing = make_briefing(districts, job=job, origin=origin, counts=seed % 5 > 0, periods_behind=seed % 4)
    # Two districts report ahead of the rest.
    panel = panel_in(briefing)
    variables = {name: np.pad(array, ((0, 0), (0, 1)), mode="edge") for name, array in panel.variables.items()}
    variables[panel.target][:, -1] = [NAN, 0, 5000] + [NAN] * 6
    panel = replace(panel, periods=tuple(panel.timeline(1)), variables=variables)
    return with_panel(briefing, panel)


@pytest.mark.parametrize("seed", range(24))
def test_any_situation_gives_a_whole_bulletin_whose_table_agrees_with_its_data(seed):
    briefing = random_briefing(seed)
    message = message_for(briefing, language=["en", "id", "es", "pt", "fr"][seed // 2 % 5])
    assert message.data["escalations"]
    for form in every_form(message):
        assert all(rise["name"] in form for rise in message.data["escalations"] if rise["unusual"] is not False)
        assert len(form.split()) <= 600
    assert not any(re.search(r"\b(nan|none)\b|%\(", form, re.IGNORECASE) for form in every_form(message))
    rows = [row for row in table_of(message) if row["change"] == "rise"]
    assert sorted((row["name"], row["time_period"], row["class"]) for row in rows) == sorted(
        (rise["name"], rise["time_period"], rise["to"]) for rise in message.data["escalations"]
    )
    for row in rows:
        if row["probability"]:
            assert float(row["probability"]) == pytest.approx(float(row[f"p_{row['class']}_or_higher"]))
        else:
            assert float(row["value"]) >= float(row[f"threshold_{row['class']}"])
