import gzip
import logging
from datetime import date

import httpx
import pytest

from tests.servers import DROP, Answer, HttpServer, certificate, closed_port
from tests.sources.pulling import Puller
from warn.errors import InputError, SourceDownError, WarnError
from warn.net.http import ping

CSV = "time_period,location,disease_cases\n2024-01,A,3\n2024-02,A,5\n"
VALUES = {("A", "2024-01", "disease_cases"): 3, ("A", "2024-02", "disease_cases"): 5}
MARCH, APRIL = "Sun, 31 Mar 2024 20:00:00 GMT", "Fri, 19 Apr 2024 08:00:00 GMT"


@pytest.fixture
def server():
    with HttpServer(lambda request: Answer(body=CSV)) as server:
        yield server


@pytest.fixture
def puller(server):
    return Puller("url", {"url": f"{server.url}/cases.csv"})


@pytest.mark.parametrize(
    ("given", "asked"),
    [({"ETag": '"v1"'}, ("if-none-match", '"v1"')), ({"Last-Modified": MARCH}, ("if-modified-since", MARCH))],
)
def test_an_unchanged_file_is_not_downloaded_again(server, puller, given, asked):
    full = Answer(body=CSV, headers={"Date": APRIL, **given})
    server.respond = lambda request: 304 if asked in request.headers.items() else full
    puller.pull()
    assert puller.pull() is None
    assert [request.status for request in server.requests] == [200, 304]
    assert puller.values == VALUES
    puller.keys["missing"] = ["8888"]
    assert puller.pull() is not None


def test_with_no_validator_only_a_change_is_read(server, puller):
    puller.pull()
    assert puller.pull() is None
    server.script = [Answer(body=CSV.replace(",5", ",6"))]
    puller.pull()
    assert puller.values["A", "2024-02", "disease_cases"] == 6


def test_a_date_as_new_as_the_reply_is_not_trusted(server, puller):
    server.script = [Answer(body=CSV, headers={"Date": APRIL, "Last-Modified": APRIL})]
    assert puller.pull().memory["conditions"] == {}


def test_the_day_of_the_export_is_in_the_jobs_zone(server, puller):
    dates = [MARCH, APRIL, "Thu, 01 Jan 1970 00:00:01 GMT"]
    server.script = [Answer(body=CSV + "\n" * at, headers={"Last-Modified": day}) for at, day in enumerate(dates)]
    assert [puller.pull(timezone="Asia/Jakarta").saved_on for _ in dates] == [date(2024, 4, 1), date(2024, 4, 19), None]


def test_the_same_bytes_under_a_new_date_change_nothing(server, puller):
    server.script = [Answer(body=CSV, headers={"Last-Modified": day}) for day in (MARCH, APRIL)]
    assert puller.pull() is not None
    assert puller.pull() is None


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (Answer(body=CSV, cut=4), SourceDownError, "no full answer"),
        (Answer(body=b""), SourceDownError, "empty"),
        (Answer(206, CSV), SourceDownError, "partial"),
        (DROP, SourceDownError, "no full answer"),
        (Answer(503, "<html>Down</html>"), SourceDownError, "HTTP 503$"),
        (Answer(429, headers={"Retry-After": "3600"}), SourceDownError, "HTTP 429"),
        (Answer(302, headers={"Location": "/again"}), SourceDownError, "redirects"),
        (Answer(404, "No such file"), InputError, "HTTP 404: No such file"),
        (Answer(body="<!DOCTYPE html><p>Sign in"), InputError, "web page"),
        (Answer(body=gzip.compress(b"0" * 2_000_000), headers={"Content-Encoding": "gzip"}), InputError, "1 MB"),
    ],
)
def test_anything_but_the_whole_file_is_a_failure(server, puller, answer, error, cause):
    server.respond = lambda request: answer
    puller.keys["max_megabytes"] = 1
    with pytest.raises(error, match=cause):
        puller.pull()


def test_a_passing_failure_is_waited_out(server, puller, clock):
    server.script = [502, Answer(429, headers={"Retry-After": "20"})]
    puller.pull()
    assert (puller.values, clock.waits) == (VALUES, [1, 20])


def test_a_trickle_runs_out_of_time(server, puller):
    server.respond = lambda request: Answer(body=CSV * 99, drip=0.05)
    puller.keys["minutes"] = 0.005
    with pytest.raises(SourceDownError, match=r"within 0\.3 seconds"):
        puller.pull()


def test_a_redirect_does_not_take_the_key_to_another_server(server, puller):
    puller.keys["headers"] = {"X-Api-Key": "key-1234"}
    with HttpServer(lambda request: Answer(body=CSV)) as other:
        server.script = [Answer(302, headers={"Location": location}) for location in ("/moved", other.url)]
        puller.pull()
    assert puller.values == VALUES
    assert [r.headers.get("x-api-key") for r in server.requests + other.requests] == ["key-1234", "key-1234", None]


def test_a_redirect_out_of_https_is_refused(server, tmp_path, monkeypatch):
    context, authority = certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with HttpServer(lambda request: Answer(302, headers={"Location": server.url}), tls=context) as secure:
        puller = Puller("url", {"url": secure.url})
        with pytest.raises(InputError, match="https to http"):
            puller.pull()
    assert not server.requests


def test_secrets_are_in_nothing_that_is_shown_or_stored(server, caplog):
    caplog.set_level(logging.DEBUG)
    url = f"http://me:SECRET1@127.0.0.1:{server.port}/SECRET2abc.csv?token=SECRET3"
    puller = Puller("url", {"url": url, "headers": {"X-Key": "SECRET4"}})
    batch = puller.pull()
    server.respond = lambda request: Answer(403, "x" * 165 + f" {request.headers['x-key']} {request.target}")
    with pytest.raises(InputError) as caught:
        puller.pull()
    assert "SEC" not in f"{caught.value} {batch} {puller.source.label} {puller.source.identity} {caplog.text}"


def test_a_host_programs_own_requests_are_still_logged(server, puller, caplog):
    caplog.set_level(logging.INFO)
    puller.pull()
    httpx.get(f"{server.url}/own")
    assert "/own" in caplog.text


def test_a_new_token_is_the_same_source_and_another_disease_is_not():
    queries = ["disease=dengue&token=1", "token=2&disease=dengue", "disease=zika&token=1"]
    first, same, other = (Puller("url", {"url": f"http://127.0.0.1/x?{q}"}).source.identity for q in queries)
    assert first == same != other


def test_a_heartbeat_says_when_it_was_not_heard(server):
    ping(f"{server.url}/ping/SECRET-uuid")
    server.respond = lambda request: Answer(404, request.path)
    for url in (server.url, f"http://127.0.0.1:{closed_port()}"):
        with pytest.raises(WarnError) as caught:
            ping(f"{url}/ping/SECRET-uuid")
        assert "SECRET" not in str(caught.value)
    assert len(server.accepted) == 1


def test_an_unchanged_file_is_read_again_only_if_the_job_changes_the_targets_kind(puller):
    puller.pull()
    assert puller.pull(target_is_count=True) is None
    assert puller.pull(target_is_count=False) is not None
    assert puller.pull() is None
