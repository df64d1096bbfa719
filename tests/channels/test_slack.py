import re
from dataclasses import replace

import pytest
from pydantic import ValidationError

from tests.channels.messages import BULLETIN, channel, failure, send
from tests.servers import DROP, Answer
from tests.slack import CHANNEL, TOKEN, SlackServer, slack_faults
from warn.channels.message import MAP, TABLE

MAP_URL = "https://example.org/bulletins/map.png"


@pytest.fixture
def slack():
    with SlackServer() as server:
        yield server


@pytest.fixture
def hook(slack):
    return channel("slack", url=slack.hook_url)


def bot(slack, **keys):
    return channel("slack", **{"token": TOKEN, "channel": CHANNEL, "api_url": slack.api_url} | keys)


def test_a_webhook_shows_the_published_map(slack, hook):
    send(hook, map_url=MAP_URL)
    [post] = slack.posts
    assert post["text"] == BULLETIN.subject
    assert post["blocks"] == [*BULLETIN.blocks, {"type": "image", "image_url": MAP_URL, "alt_text": BULLETIN.map_alt}]


def test_the_alert_arrives_when_slack_cannot_fetch_the_map(slack, hook, caplog):
    slack.images_reachable = False
    send(hook, map_url=MAP_URL)
    assert [post["blocks"] for post in slack.posts] == [BULLETIN.blocks]
    assert "invalid_blocks" in caplog.text


def test_refused_blocks_give_way_to_text_that_mentions_nobody(slack, hook):
    slack.script = [Answer(400, "invalid_blocks")]
    send(hook, text="<!channel> & " * 2000)
    [post] = slack.posts
    assert post["text"].startswith("&lt;!channel&gt; &amp; ")
    assert "blocks" not in post


def test_text_that_is_cut_ends_with_a_mark_and_the_link(slack, hook):
    send(hook, blocks=[], text="Rio Verde & " * 900, url="https://example.org/b.html")
    assert re.search(r" (Rio|Verde|&amp;) …\nhttps://example.org/b.html$", slack.posts[0]["text"])


def test_a_refusal_of_the_size_asks_for_the_short_form(slack, hook):
    slack.script, slack.errors["chat.postMessage"] = [Answer(400, "msg_blocks_too_long")], "msg_too_long"
    assert failure(hook).too_large
    assert failure(bot(slack)).too_large


def test_the_fullest_message_is_within_the_limits(slack, hook):
    full = replace(BULLETIN, blocks=BULLETIN.blocks * 47, subject="<" * 5000, map_alt="x" * 5000, map_url=MAP_URL)
    hook.send(full.with_notice("Late").with_notice("Superseded"), hook.recipients()[0], "msg_1")
    assert len(slack.posts[0]["blocks"]) == 50


@pytest.mark.parametrize(
    ("status", "words", "permanent"),
    [
        (400, "invalid_payload", True),
        (403, "action_prohibited", False),
        (404, "no_service", False),
        (410, "channel_is_archived", True),
        (429, "rate_limited", False),
        (500, "rollup_error", False),
    ],
)
def test_a_webhooks_errors(slack, hook, status, words, permanent):
    slack.respond = lambda request: Answer(status, f"{words} {request.path}", {"Retry-After": "30"})
    error = failure(hook)
    assert words in str(error)
    assert "hooksecret" not in f"{error} {hook.recipients()}"
    assert error.permanent == permanent
    assert permanent or error.retry_after == 30


@pytest.mark.parametrize("name", [CHANNEL, "#dengue"])
def test_a_bot_uploads_the_map_and_the_table(slack, name):
    send(bot(slack, channel=name))
    assert [post["blocks"] for post in slack.posts] == [BULLETIN.blocks]
    assert slack.files == {name: BULLETIN.files[name] for name in (MAP, TABLE)}
    assert all("authorization" not in r.headers for r in slack.requests if r.path.startswith("/upload"))


@pytest.mark.parametrize("code", ["invalid_auth", "token_revoked", "not_in_channel", "missing_scope", "is_archived"])
def test_a_bots_failure_comes_with_status_200(slack, code):
    slack.errors["chat.postMessage"] = code
    error = failure(bot(slack))
    assert code in str(error)
    assert error.permanent == (code == "is_archived")


def test_a_bot_is_told_to_wait_or_meets_a_proxys_page(slack):
    slack.script = [Answer(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "7"}), Answer(200, "<html>")]
    assert failure(bot(slack)).retry_after == 7
    assert not failure(bot(slack)).permanent


def test_a_broken_upload_starts_again_without_repeating_the_text(slack):
    usual, breaks = slack.respond, [DROP]
    slack.respond = lambda request: breaks.pop() if breaks and "/upload/" in request.path else usual(request)
    send(bot(slack))
    assert (len(slack.posts), set(slack.files)) == (1, {MAP, TABLE})


def test_refused_files_make_a_message_incomplete(slack):
    slack.errors["files.getUploadURLExternal"] = "missing_scope"
    assert failure(bot(slack)).incomplete
    assert len(slack.posts) == 1
    assert "files:write" in str(failure(bot(slack), type="channel.test", files={}))


def test_advice_is_for_a_webhook_with_no_way_to_show_the_map(slack, hook):
    assert "bot token" in hook.advice(None)
    assert hook.advice("https://example.org") is bot(slack).advice(None) is None


@pytest.mark.parametrize("keys", [{}, {"token": TOKEN}, {"url": "http://127.0.0.1/", "token": TOKEN, "channel": "C1"}])
def test_it_is_a_webhook_or_a_bot(keys):
    with pytest.raises(ValidationError, match="either url"):
        channel("slack", **keys)


@pytest.mark.parametrize(
    "blocks",
    [
        [{"type": "divider"}] * 51,
        [{"type": "header", "text": {"type": "plain_text", "text": "x" * 151}}],
        [{"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}}],
        [{"type": "section", "text": {"type": "mrkdwn", "text": "<!channel>"}}],
        [{"type": "section", "fields": [{"type": "plain_text", "text": "x"}] * 11}],
        [{"type": "context", "elements": []}],
        [{"type": "image", "image_url": MAP_URL}],
    ],
)
def test_the_checker_can_fail(blocks):
    assert len(slack_faults({"text": "x", "blocks": blocks})) == 1
