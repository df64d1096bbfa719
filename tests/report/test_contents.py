"""What a bulletin says."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.report.situations import (
    NAN,
    RECORD,
    changes_in,
    epidemic,
    every_form,
    make_briefing,
    make_job,
    message_for,
    ordinary,
    page_of,
    panel_in,
    table_of,
    with_panel,
)
from warn.core.districts import District
from warn.forecasting import forecast_at
from warn.geo.locate import Geography
from warn.report.briefing import StaleSource
from warn.rule.changes import Change

pytestmark = pytest.mark.usefixtures("no_pictures")


def says(message, *phrases):
    """Every form has these phrases, in this order."""
    for form in every_form(message):
        rest = form.casefold()
        for phrase in phrases:
            assert phrase.casefold() in rest, (phrase, form)
            rest = rest.split(phrase.casefold(), 1)[1]


def omits(message, phrase):
    assert not any(phrase.casefold() in form.casefold() for form in every_form(message))


def test_the_subject_and_first_lines_say_who_when_and_how_likely():
    message = message_for(ordinary())
    assert message.subject == "Dengue: Aru rose to high (Jun 2024); Bima forecast high (Aug 2024, 82%); 1 more district"
    says(
        message,
        "2 districts moved up; 1 district is forecast to rise",
        "Rose to high, June 2024",
        "Aru",
        "Forecast to reach high, August 2024",
        "Bima (82%, latest 30, 150 expected)",
        "Rose to medium",
        "Gowa",
    )
    says(message, "Issued 3 July 2024", "Data to June 2024 (3 days earlier)")


def test_the_worst_come_first_then_those_already_high_those_that_fell_and_those_with_no_report():
    job = make_job(actions={"high": ["Send a team"], "medium": ["Clear containers"], "low": ["Relax"]})
    message = message_for(ordinary(job=job))
    says(
        message,
        "Aru",
        "Send a team",
        "Cirebon",
        "As for priority 1.",
        "Gowa",
        "Clear containers",
        "Rose to high, June 2024",
        "Aru (412 cases)",
        "Moved down to low: Dili",
        "No report for June 2024: Ende (May 2024, low)",
        "No recent data: Flores",
        "No data does not mean low risk.",
    )
    omits(message, "Relax")


def test_a_district_is_named_once_for_all_its_moves():
    briefing = make_briefing({"Aru": ([10, 60, 10, 70], [200] * 3)})
    earlier = [Change("observed", "D0", "2024-04", "low", "medium"), Change("fall", "D0", "2024-05", "medium", "low")]
    message = message_for(briefing, [*changes_in(briefing), *earlier])
    says(message, "1 district moved up", "Rose to medium, June 2024", "medium, Apr 2024", "forecast high, Jul 2024")
    assert message.text.split("What changed")[1].count("Aru") == 1


def test_districts_with_the_same_name_are_told_apart():
    briefing = make_briefing({name: ([1, 400], [1] * 3) for name in "abc"})
    districts = (District("D0", "Chau Thanh"), District("Chau Thanh (Long An)", "Chau Thanh"), District("D2", "Aru"))
    panel = replace(panel_in(briefing), districts=districts)
    says(message_for(with_panel(briefing, panel)), "What changed", "Chau Thanh (Long An) (", "Chau Thanh [D0] (", "Aru")


def test_a_rise_that_has_passed_says_so():
    briefing = make_briefing({"Aru": ([10, 400, 10], [10] * 3)})
    message = message_for(briefing, [Change("observed", "D0", "2024-05", "low", "high")])
    says(message, "Rose to high, May 2024", "Aru (now low, 400 cases)")
    assert message.subject == "Dengue: Aru rose to high (May 2024, now low)"


def test_a_rise_that_has_passed_does_not_lead_over_one_that_lasts():
    briefing = make_briefing({"Aru": ([10, 900, 10], [10] * 3), "Bima": ([10, 200, 300], [10] * 3)})
    message = message_for(briefing, [Change("observed", place, "2024-05", "low", "high") for place in ("D0", "D1")])
    assert message.subject == "Dengue: Bima rose to high (May 2024, still high); 1 more district"
    says(message, "Bima (still high, 200 cases), Aru (now low, 900 cases)")


def test_a_district_on_alert_is_listed_only_if_it_is_named_nowhere_else():
    districts = {f"Town {i}": ([900 - i] * 3, [900 - i] * 3) for i in range(6)} | {"Aru": ([1, 1, 412], [1] * 3)}
    says(message_for(make_briefing(districts)), "On alert since reaching high: Town 5 (895) ")


def test_an_impossible_count_is_marked_in_the_lists_and_is_in_no_total():
    briefing = make_briefing({"Aru": ([400, NAN], [400] * 3), "Bima": ([10, 10], [10] * 3)})
    panel = replace(panel_in(briefing), impossible={"2024-06": np.array([9_999_999, NAN])})
    message = message_for(with_panel(briefing, panel), [])
    says(message, "10 cases so far in June 2024", "Aru", "cannot be true")


def test_an_all_clear_names_its_district():
    message = message_for(ordinary(), [Change("fall", "D3", "2024-06", "high", "low")])
    assert message.subject == "Dengue: No new warnings; Dili fell to low; 2 districts are classed high (Jun 2024)"


def test_an_all_clear_says_when_the_district_is_forecast_to_rise_again():
    message = message_for(
        make_briefing({"Aru": ([400, 10], [10, 400, 10])}), [Change("fall", "D0", "2024-06", "high", "low")]
    )
    says(message, "Aru fell to low (but forecast high, Aug", "Moved down to low: Aru (but forecast high, Aug")


def test_a_fall_that_a_later_report_has_undone_is_no_all_clear():
    briefing = make_briefing({"Aru": ([400, 10, 400], [400] * 3)})
    message = message_for(briefing, [Change("fall", "D0", "2024-05", "high", "low")])
    assert message.subject == "Dengue: No new warnings; 1 district is classed high (Jun 2024)"
    says(message, "Moved down to low: Aru (May 2024; now high)")


def test_reasons_come_from_the_contributions_strongest_first():
    def why(**pushes):
        return page_of(ordinary(contributions=pushes), "D1").split("Why: ")[1]

    said = why(usual=2.0, season=0.3, climate=0.9, recent=-0.5, nearby=0.01)
    assert said.startswith("Recent weather points to a rise; numbers are usually higher at this time of year.")
    assert why(usual=4.5, nearby=0.2).startswith("Numbers in other districts point upwards; this district's usual")
    assert why(usual=2.0).startswith("No one cause stands out")


def test_a_warning_with_zero_cases_has_its_reason():
    briefing = make_briefing({"Aru": (([400] + [0] * 11) * 3, [2000] * 3)}, contributions={"season": 3.0})
    assert "usually higher at this time of year. At this time of year it reached high in 3 of 3" in page_of(briefing)
    says(message_for(briefing), "Aru (>99%, latest 0, 2,000 expected)")


def test_a_warning_with_zero_cases_has_a_reason_even_from_a_model_that_gives_none():
    history = [count for peak in (30, 48, 36) for count in [peak] + [0] * 11]
    briefing = make_briefing({"Aru": (history, [200, 1, 1])}, job=make_job(risk={"scheme": "endemic"}), counts=False)
    assert "At this time of year it has reported up to 48 cases" in page_of(briefing)


def test_a_class_above_the_expected_number_comes_with_its_chance():
    briefing = make_briefing({"Aru": ([60, 60], [90] * 3)})
    says(message_for(briefing), "Aru (38%, latest 60, 90 expected)", "A warning needs a chance of only 35%")
    assert "Jul 2024 High 90 (54–126) 38% high (≥101)" in page_of(briefing)


def test_a_chance_just_short_of_a_warning_is_not_rounded_up_to_one():
    briefing = make_briefing({"Aru": ([10, 10], [49] * 3)}, job=make_job(risk={"probability": 0.38}))
    assert float(table_of(message_for(briefing))[1]["p_medium_or_higher"]) == 0.375
    assert "Low 49 (29–69) 37% medium" in page_of(briefing)


def test_rounding_never_carries_a_number_over_a_threshold():
    message = message_for(make_briefing({"Aru": ([60, 60], [100.7] * 3)}))
    says(message, "100 expected")
    assert table_of(message)[1]["value"] == "100"


@pytest.mark.parametrize(("value", "threshold"), [(100.004, "High starts above 100."), (55, "Medium starts at 55.")])
def test_a_measured_value_has_the_decimals_that_its_class_needs(value, threshold):
    job = make_job(risk={"scheme": "value", "target": "rain_mm", "thresholds": [55, 100]})
    briefing = make_briefing({"Aru": ([1.5, value], [1] * 3)}, job=job)
    says(message_for(briefing), f"Aru ({value})")
    omits(message_for(briefing), "cases ")
    assert threshold in page_of(briefing)


def test_a_rise_with_fewer_cases_stands_beside_the_usual_of_its_season():
    history = ([10] * 10 + [300, 10]) * 4 + [10] * 10 + [200, 150]
    briefing = make_briefing({"Aru": (history, [1] * 3)}, job=make_job(risk={"scheme": "endemic"}))
    says(message_for(briefing), "Aru (150 cases, usual 13)", "Standard deviations")


def test_the_usual_level_does_not_explain_a_rise_past_a_threshold_made_from_it():
    job, pushes = make_job(risk={"scheme": "endemic"}), {"usual": 6.0, "season": 1.0, "nearby": 0.5}
    page = page_of(make_briefing({"Aru": ([10] * 48, [200] * 3)}, job=job, contributions=pushes))
    assert "Why: Numbers in other districts point upwards. At this time" in page


def test_a_model_with_no_counts_or_reasons():
    briefing = ordinary(counts=False, job=make_job(model={"name": "naive-bayes"}))
    message = message_for(briefing)
    says(message, "This model gives no counts, so the latest report is carried forward.", "Bima (82%, latest 30)")
    omits(message, "likely range")
    assert "The naive-bayes model does not give its reasons." in page_of(briefing)


def test_a_real_forecast_with_no_climate_at_all():
    briefing = make_briefing({"Aru": ([10, 20, 30, 400] * 18, [0] * 3), "Bima": ([400, 300, 20, 10] * 18, [0] * 3)})
    forecast = forecast_at(panel_in(briefing), "2024-06", briefing.job.plan)
    message = message_for(with_panel(briefing, forecast.panel, forecast.prediction))
    says(message, "Moving up, but not unusual for the season", "Model: ensemble.")
    assert len(message.data["forecasts"]) == 6
    omits(message, "weather")


def test_every_date_keeps_its_year_after_new_year():
    message = message_for(ordinary(origin="2024-12", issued_at=datetime(2025, 1, 2, tzinfo=UTC)))
    says(message, "Rose to high, December 2024", "reach high, February 2025")
    omits(message, "this year")


def test_week_53_keeps_its_own_year():
    job = make_job(frequency="weekly")
    briefing = make_briefing(
        {"Aru": ([1, 15], [99] * 8)}, job=job, origin="2020-W53", issued_at=datetime(2021, 1, 5, tzinfo=UTC)
    )
    says(message_for(briefing), "Rose to medium, week 53 of 2020", "forecast high, W1 2021")


def test_yearly_data_with_classes_of_the_offices_own():
    job = make_job(
        frequency="yearly",
        horizons=[1],
        risk={"classes": ["calm", "watch", "alert", "high"], "thresholds": [10, 20, 30]},
    )
    message = message_for(make_briefing({"Aru": ([10, 300], [900])}, job=job, origin="2023"))
    says(message, "Rose to alert, 2023", "forecast high, 2024", "Calm: under 10; Watch: 10 to 20")


def test_overdue_data_is_said_first_and_elapsed_periods_are_estimates():
    message = message_for(ordinary(overdue=True, periods_behind=3))
    assert message.subject.endswith("Bima estimated high (Aug 2024, 82%); 1 more district; data is overdue")
    says(
        message,
        "Data is overdue: the latest is for June 2024.",
        "2 districts moved up",
        "Estimated to have reached high, August 2024",
    )
    omits(message, "Forecast to")
    says(message_for(ordinary(periods_behind=1)), "Forecast to reach high, August 2024")
    bases = [row["basis"] for row in table_of(message_for(ordinary(periods_behind=1)))[:4]]
    assert bases == ["reported", "estimate", "forecast", "forecast"]


@pytest.mark.parametrize(
    ("after", "text"),
    [
        ("low", "announced as high, but revised data makes it low. Reported: 20 cases."),
        ("high", "announced as worsening, but the count was revised down. It is high."),
        (None, "announced as high, but the report was withdrawn."),
    ],
)
def test_corrections(after, text):
    message = message_for(ordinary(), [Change("correction", "D3", "2024-06", "high", after)])
    assert message.subject == "Dengue: correction for Dili"
    says(message, f"Dili, June 2024: {text}")
    assert (message.data["escalations"], message.data["corrections"][0]["to"]) == ([], after)


def test_a_correction_for_a_period_and_a_class_that_the_job_no_longer_has():
    message = message_for(ordinary(), [Change("correction", "D3", "2019-01", "severe", None)])
    says(message, "Dili, January 2019: announced as severe")


def test_a_change_of_thresholds_is_said_once():
    briefing = ordinary()
    message = message_for(briefing, [replace(change, new_thresholds=True) for change in changes_in(briefing)])
    assert message.subject.endswith("thresholds changed")
    says(message, "The thresholds have changed, so some of these moves may not come from new data.", "412 cases")
    assert [form.count("thresholds have changed") for form in every_form(message)] == [1, 1, 1]
    assert {row["new_thresholds"] for row in table_of(message) if row["change"]} == {"yes"}
    omits(message_for(briefing), "thresholds have changed")


def test_a_digest_with_no_news_still_lists_who_is_high_and_what_stands():
    briefing = ordinary(job=make_job(actions={"high": ["Send a team"]}))
    standing = tuple(change for change in changes_in(briefing) if change.kind == "forecast")
    briefing = replace(briefing, review=replace(briefing.review, standing=standing))
    message = message_for(briefing, [])
    assert message.subject == "Dengue: No new warnings; 2 districts are classed high (Jun 2024)"
    says(message, "Aru", "Send a team", "Cirebon")
    says(message, "Warned before, and forecast now: Bima (forecast high, Aug 2024, 82%)")
    omits(message_for(briefing), "Warned before")


def test_an_edition_speaks_only_of_its_own_districts():
    briefing = ordinary()
    message = message_for(
        briefing, [c for c in changes_in(briefing) if c.location == "D1"], locations=frozenset({"D1"})
    )
    omits(message, "Cirebon")
    assert {row["location"] for row in message.data["forecasts"] + table_of(message)} == {"D1"}


def test_a_district_that_stopped_reporting_is_no_data_whatever_its_last_class():
    message = message_for(make_briefing({"Aru": ([1, 1, 1, 1], [1] * 3), "Bima": ([400, NAN, NAN, NAN], [1] * 3)}))
    says(message, "No recent data in Bima (high, Mar 2024)", "High 0", "Low 1", "No data 1")


def test_the_track_record_counts_outcomes_and_foreseen_rises():
    message = message_for(ordinary(outcomes=RECORD, first_origin="2024-04"))
    says(message, "Track record", "Apr 2024 – Jun 2024", "Came true", "Did not", "Still open", "foreseen", "1 of 2")
    assert "Came true 1; ✗\xa0Did not 1; Still open 1;" in message.text


def test_the_track_record_is_about_the_readers_own_districts():
    def record_for(*locations):
        return message_for(ordinary(outcomes=RECORD), [], locations=frozenset(locations), areas=())

    aru, bima = record_for("D0"), record_for("D1", "D2")
    assert "Came true 1; ✗\xa0Did not 0; Still open 0; Rises that were foreseen 1 of 2" in aru.text
    assert "Came true 0; ✗\xa0Did not 1; Still open 1." in bima.text
    omits(bima, "foreseen")
    says(record_for("D2"), "no track record yet")


@pytest.mark.parametrize("outcomes", [None, RECORD._replace(judged=RECORD.judged[-1:], rises=[])])
def test_there_is_no_track_record_before_the_first_outcome(outcomes):
    says(message_for(ordinary(outcomes=outcomes)), "no track record yet")


def test_stale_sources_and_credits():
    job = make_job(source=[{"type": "file", "path": "cases.csv"}, {"type": "open-meteo"}])
    stale = (
        StaleSource("Weather", "down", datetime(2024, 6, 1, tzinfo=UTC).timestamp()),
        StaleSource("b.csv", "bad data", None),
    )
    message = message_for(ordinary(job=job, stale_sources=stale))
    says(
        message,
        "Weather could not be reached. Its data as read on 1 June 2024 is used.",
        "b.csv gave data that could not be used. This bulletin has no data from it.",
        "moved up",
        job.sources[1].credit[0],
    )
    assert f'href="{job.sources[1].credit[1]}"' in message.html


def test_why_there_is_no_map():
    says(message_for(ordinary()), "no map, because no boundaries or coordinates were given")
    message = message_for(ordinary(geography=None))
    says(message, "no map, because the boundary file could not be used")


def test_districts_missing_from_the_map_are_named():
    briefing = ordinary(geography=Geography({"D0": (1, 1)}, unmatched={"D1": None, "D2": "Cirebon Kota"}))
    says(message_for(briefing), "Not on the map, as their place is not known: Bima, Cirebon.")


def test_the_tables_thresholds_are_those_of_the_text():
    row = table_of(message_for(ordinary()))[0]
    assert (row["threshold_medium"], row["threshold_high"]) == ("55", "101")


def test_the_data_for_machines():
    message = message_for(ordinary(placed=True, job=make_job(public_url="https://example.org/dengue/")))
    data = json.loads(json.dumps(message.data, allow_nan=False))
    assert (data["job"], data["origin"], data["classes"]) == ("dengue", "2024-06", ["low", "medium", "high"])
    assert data["escalations"][-1] == {
        "kind": "forecast",
        "location": "D1",
        "name": "Bima",
        "from": "low",
        "to": "high",
        "time_period": "2024-08",
        "probability": 0.825,
        "new_thresholds": False,
        "so_far": False,
        "unusual": None,
        "value": None,
        "basis": None,
        "full_count": None,
        "borrowed_thresholds": False,
        "shared_out": False,
        "doubts": [],
    }
    assert [fall["name"] for fall in data["falls"]] == ["Dili"]
    assert len(data["forecasts"]) == 6 * 3
    assert message.map_url == "https://example.org/dengue/first/map.png"
    assert "3 July 2024, 06:00 UTC" in message.late_notice
    assert "newer forecast" in message.superseded_notice


def test_an_epidemic_leads_with_the_area_and_its_largest_outbreaks_and_still_names_the_small_rise():
    message = message_for(epidemic())
    assert message.subject == (
        "Dengue: AT EPIDEMIC LEVEL, 5,208 cases, 8.7× usual (Jun 2024); worst: Town 1 2,600, Town 0 900, Town 2 700; "
        "2 districts moved up"
    )
    says(
        message,
        "At epidemic level since May 2024",
        "5,208 cases in June 2024",
        "That is 8.7× the usual 600. Numbers are rising.",
        "Half-year to Dec 2024: about 31,000 cases (likely ",
        "Where to go",
        *(f"Town {number}" for number in (1, 0, 2, 3, 4)),
        "What changed",
        "Village",
    )
    says(message, "Expected in Jul 2024 – Sept 2024: about 15,000 cases (likely 11,000–20,000), 8.6× usual.")
    assert "1. Town 1: 2,600 (high, rate 2,600, 26× usual, rising); expected 7,900" in message.text
    first = message.data["priorities"][0]
    assert (first["name"], first["value"], first["usual"], round(first["excess"], -2)) == ("Town 1", 2600, 100, 7600)


def test_a_quiet_month_says_so_and_lists_no_priority():
    message = message_for(make_briefing({name: ([20] * 40, [20] * 3) for name in ("Aru", "Bima")}))
    assert message.subject == "Dengue: Usual level, 40 cases, 1× usual (Jun 2024); no new warnings"
    says(message, "Usual level", "Numbers are steady.", "No district is expected to be clearly above usual")
    assert message.data["priorities"] == []


def test_nobody_is_sent_to_a_quiet_district_for_a_small_chance_of_a_large_outbreak():
    briefing = make_briefing({name: ([20] * 40, [18] * 3) for name in ("Aru", "Bima")})
    briefing.situation.forecast.prediction.quantiles[0, :, -4:] = 3000
    message = message_for(briefing)
    assert message.data["priorities"] == []
    says(message, "No district is expected to be clearly above usual")


def test_with_little_history_the_bulletin_says_that_there_is_no_usual():
    message = message_for(ordinary())
    says(
        message, "702 cases in June 2024", "too little history", "Districts reporting: 5 of 7.", "as usual is not known"
    )
    assert (message.data["areas"][0]["state"], message.data["areas"][0]["usual"]) == (None, None)


def test_a_late_district_does_not_make_the_total_fall():
    message = message_for(make_briefing({"Aru": ([900] * 39 + [NAN], [900] * 3), "Bima": ([50] * 40, [50] * 3)}))
    says(message, "That is 1× the usual 50. Numbers are steady. Districts reporting: 1 of 2.")


@pytest.mark.parametrize(("between", "word"), [(400, "still"), (10, "now"), (NAN, "now")])
def test_still_high_is_said_only_if_it_is_true_for_every_period_since(between, word):
    briefing = make_briefing({"Aru": ([10, 400, between, 400], [1] * 3)})
    message = message_for(briefing, [Change("observed", "D0", "2024-04", "low", "high")])
    assert message.subject == f"Dengue: Aru rose to high (Apr 2024, {word} high)"


def test_a_measurement_has_no_total_and_no_priorities():
    job = make_job(risk={"scheme": "value", "target": "rain_mm", "thresholds": [55, 100]})
    message = message_for(make_briefing({"Aru": ([20] * 40 + [400, 400], [400] * 3)}, job=job))
    for phrase in ("epidemic", "Where to go", "usual"):
        omits(message, phrase)


def test_a_reader_who_gets_no_warnings_gets_no_record_of_them():
    omits(message_for(ordinary(outcomes=RECORD), warned_from=None), "Came true")


def test_a_dismissed_district_is_marked_as_left_out_and_leads_nothing():
    briefing = make_briefing({"Aru": ([20] * 39 + [900], [900] * 3), "Bima": ([20] * 40, [20] * 3)})
    message = message_for(replace(briefing, situation=replace(briefing.situation, dismissed=frozenset({"D0"}))))
    says(message, "Dismissed districts are left out. No district is expected")
    assert "Aru" not in message.subject


@pytest.mark.parametrize(
    ("weeks", "direction"),
    [([17, 12, 6, 21], "rising"), ([0, 0, 6, 0], "falling"), ([100, 130, 100, 130], "steady")],
)
def test_a_weeks_direction_never_contradicts_a_doubling_or_a_halving(weeks, direction):
    briefing = make_briefing({"Aru": (weeks, [1] * 8)}, job=make_job(frequency="weekly"), origin="2024-W20")
    says(message_for(briefing), f"Numbers are {direction}.")
