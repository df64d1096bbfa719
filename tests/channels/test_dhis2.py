import pytest

from tests.channels.messages import BULLETIN, channel, failure, send
from tests.servers import Answer, HttpServer

ELEMENT = "riskClass01"
SUCCESS = {"status": "SUCCESS", "importCount": {"imported": 0, "updated": 0, "ignored": 1}, "conflicts": []}
CLOSED = {"status": "WARNING", "conflicts": [{"value": "Period is after latest open period", "errorCode": "E7641"}]}


@pytest.fixture
def server():
    with HttpServer(lambda request: Answer(body={"status": "OK", "response": SUCCESS})) as server:
        yield server


def pusher(server, **keys):
    return channel("dhis2", url=f"{server.url}/dhis/", token="d2pat_secret", data_element=ELEMENT, **keys)


@pytest.mark.parametrize(
    ("period", "week_start", "expected"),
    [
        ("2024-04", "monday", "202404"),
        ("2024-W08", "monday", "2024W8"),
        ("2024-W08", "sunday", "2024SunW8"),
        ("2024", "monday", "2024"),
    ],
)
def test_classes_are_numbered_from_one_and_no_data_is_not_written(server, period, week_start, expected):
    classes = {"A": "low", "B": "high", "C": None}
    rows = [{"location": location, "time_period": period, "class": name} for location, name in classes.items()]
    data = BULLETIN.data | {"forecasts": rows, "week_start": week_start}
    send(pusher(server, data_set="forecasts01", id_scheme="code"), data=data)
    [request] = server.requests
    assert (request.path, request.headers["authorization"]) == ("/dhis/api/dataValueSets", "ApiToken d2pat_secret")
    assert request.query == {"importStrategy": ["CREATE_AND_UPDATE"], "orgUnitIdScheme": ["code"]}
    assert request.json["dataSet"] == "forecasts01"
    assert [(v["dataElement"], v["orgUnit"], v["period"], v["value"]) for v in request.json["dataValues"]] == [
        (ELEMENT, "A", expected, "1"),
        (ELEMENT, "B", expected, "3"),
    ]


def test_a_test_message_only_reads(server):
    send(pusher(server), type="channel.test")
    server.script = [Answer(404, {"message": "DataElement could not be found"})]
    assert "could not be found" in str(failure(pusher(server), type="channel.test"))
    assert {(r.method, r.path) for r in server.requests} == {("GET", f"/dhis/api/dataElements/{ELEMENT}")}


def test_an_older_server_sends_the_summary_bare(server):
    server.script = [Answer(body=SUCCESS)]
    send(pusher(server))
    assert len(server.accepted) == 1


@pytest.mark.parametrize(
    ("answer", "cause", "permanent"),
    [
        (Answer(409, {"status": "WARNING", "response": CLOSED}), "open future periods", True),
        (Answer(200, CLOSED), "E7641", True),
        (Answer(200, {"status": "ERROR", "description": "The import failed"}), "The import failed", False),
        (Answer(401, "d2pat_secret"), "expire", False),
        (Answer(302, headers={"Location": "/login"}), "login", False),
        (Answer(200, "<html>Log in</html>"), "login", False),
        (Answer(200, '{"status": "O'), "HTTP 200", False),
        (Answer(503, "d2pat_secret"), "HTTP 503", False),
    ],
)
def test_values_that_were_not_stored_are_a_failure(server, answer, cause, permanent):
    server.script = [answer]
    error = failure(pusher(server))
    assert cause in str(error)
    assert "d2pat_secret" not in str(error)
    assert error.permanent == permanent
