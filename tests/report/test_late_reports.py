"""What readers see of a half-reported period."""

from dataclasses import replace

import pytest
from matplotlib.figure import Figure

from tests.core.delayed import pulled
from tests.report.situations import every_form, make_situation, message_for, table_of, with_panel
from warn.report.charts.drawing import Counts
from warn.report.figures import Figures
from warn.report.language import Words
from warn.report.phrases import Phrases


def late(history, share=0.1, **keys):
    """One district, of whose newest count only a share is ever known."""
    panel = pulled(history, [share])
    situation = make_situation({"Aru": (panel.values[0], [history[-1]] * 3)}, **keys)
    return with_panel(situation, replace(situation.panel, vintages=panel.vintages))


OUTBREAK = [40] * 44 + [300] * 10


@pytest.mark.usefixtures("no_pictures")
def test_every_form_gives_the_full_count_beside_the_reported_one_and_no_fall():
    message = message_for(late(OUTBREAK))
    [area], [priority] = message.data["areas"], message.data["priorities"]
    full = area["full_count"]
    assert area["value"] == priority["value"] == 30 and full == priority["full_count"] and full["known_share"] == 0.1
    assert full["lower_80"] < 300 < full["upper_80"] and full["mean"] == pytest.approx(300, rel=0.05)
    assert message.subject.startswith(f"Dengue: EPIDEMIC, about {full['mean']} cases (30 reported), 7.")
    for form in every_form(message):
        assert "30 cases so far in June 2024" in form and f"30 → ≈{full['mean']}" in form
        assert f"With late reports: about {full['mean']} (likely range {full['lower_80']}–{full['upper_80']})" in form
        assert "class of May 2024" in form and "high 1" in form.lower()
        assert not any(word in form for word in ("falling", "▼", "now low", "(low)", "easing", "Moved down"))
    before, newest = table_of(message)[:2]
    assert (before["basis"], before["class"], before["full_count"]) == ("reported", "high", "")
    assert (newest["basis"], float(newest["value"]), float(newest["full_count"])) == ("so far", 30, full["mean"])


@pytest.mark.usefixtures("no_pictures")
def test_a_state_that_rests_on_the_estimate_says_so():
    message = message_for(late([100] * 53 + [400], share=0.25))
    assert message.data["areas"][0]["state_is_estimated"] and "EPIDEMIC (estimated)" in message.subject
    assert all("The reported counts alone do not reach this state." in form for form in every_form(message))


def test_the_map_keeps_the_class_of_the_last_complete_report(monkeypatch):
    given = []
    monkeypatch.setattr("warn.maps.draw.prepare_map", lambda *inputs: given.append(inputs[3]))
    message_for(late(OUTBREAK, placed=True))
    assert (given[0]["D0"].period, given[0]["D0"].rank) == ("2024-05", 2)


def test_no_line_of_a_chart_goes_down_to_a_half_reported_count():
    situation, axes = late(OUTBREAK), Figure().add_subplot()
    phrases = Phrases(Figures(situation), Words("en", situation.panel.calendar))
    Counts(phrases, situation.panel.values[0, 48:], [0], 48).draw(axes, width=1, dot=1)
    *lines, dots = axes.get_lines()
    assert not any((line.get_ydata() < 280).any() for line in lines)
    assert dots.get_linestyle() == "None" and dots.get_ydata().tolist() == [30]
