"""The servers that receive the jobs' mail, webhooks and heartbeats, and the part of a job file that names them."""

import base64
import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime

from standardwebhooks import Webhook

from tests.faults.inbox import PUBLIC_URL, require
from tests.servers import Answer, HttpServer, SmtpServer

ADDRESSES = ["one@example.org", "two@example.org"]
AREA, AREA_ADDRESS = "North", "north@example.org"
SIGNED_OFF_ADDRESS = "provinces@example.org"
_PASSWORD, _TOKEN = "planted-smtp-password", "planted-token-in-the-url"
_KEY = base64.b64encode(b"planted-signing-key-for-hooks!").decode()
_TOP = """
schedule = "0 3 * * *"
timezone = "Europe/Berlin"
public_url = "{public_url}/{job}"
heartbeat = "{monitor}/beat/{job}"
"""
_MAIL = """
[[channel]]
type = "email"
host = "127.0.0.1"
port = {port}
security = "none"
username = "warn"
password = {{ env = "SMTP_PASSWORD" }}
from = "warn@example.org"
to = {addresses}
timeout = 2
"""
_WEBHOOKS = """
[[channel]]
type = "webhook"
url = {{ env = "HOOK_URL" }}
secret = {{ env = "HOOK_KEY" }}
digest = true
timeout = 2
[[channel]]
type = "webhook"
url = "{monitor}/operator"
operator = true
"""


class Receivers(ExitStack):
    def __enter__(self):
        self.last_beats, self._requests_read, self._mails_read = {}, 0, 0
        self._accepted_read = {}
        self.smtp = self.enter_context(SmtpServer(login=("warn", _PASSWORD)))
        self.hook = self.enter_context(HttpServer())
        self._monitor = self.enter_context(HttpServer(self._note_beat))
        # A killed sender's connections and unfinished bodies are no reason to refuse the next one.
        self.smtp.most_connections, self.hook.largest_body = 100, 2**24
        self.hook_url = f"{self.hook.url}/{_TOKEN}"
        self.variables = {"SMTP_PASSWORD": _PASSWORD, "HOOK_URL": self.hook_url, "HOOK_KEY": f"whsec_{_KEY}"}
        return self

    def job_text(self, job, sources, with_area, with_approval):
        text = _TOP.format(public_url=PUBLIC_URL, job=job, monitor=self._monitor.url) + sources
        text += _MAIL.format(port=self.smtp.port, addresses=json.dumps(ADDRESSES))
        text += _WEBHOOKS.format(monitor=self._monitor.url)
        if with_area:
            text += (
                _MAIL.format(port=self.smtp.port, addresses=json.dumps([AREA_ADDRESS])) + f'districts = ["{AREA}"]\n'
            )
        if with_approval:
            text += _MAIL.format(port=self.smtp.port, addresses=json.dumps([SIGNED_OFF_ADDRESS])) + "approval = true\n"
        return text

    def requests_for_approval(self):
        bodies = (
            request.json for request in self._monitor.requests if request.path == "/operator" and _is_whole(request)
        )
        return [body["data"] for body in bodies if body["type"] == "bulletin.waiting"]

    def hand_out_to(self, inbox):
        """Give an inbox the mails that were accepted for it. It drops those that it has had."""
        for mail in self.smtp.messages[self._accepted_read.get(inbox, 0) :]:
            if mail["To"] == inbox.name:
                inbox.add_mail(mail, True)
        self._accepted_read[inbox] = len(self.smtp.messages)

    def end_outages(self):
        self.smtp.script.clear()
        self.hook.script.clear()

    def hand_out(self, audits):
        """Give the audits' inboxes each try that has come since the last call, accepted or not."""
        requests, mails = self.hook.requests[self._requests_read :], self.smtp.attempts[self._mails_read :]
        self._requests_read += len(requests)
        self._mails_read += len(mails)
        accepted = set(map(id, self.smtp.messages))
        for audit in audits:
            for request in filter(_is_whole, requests):
                audit.webhook.add_request(request)
            for mail in mails:
                if inbox := audit.mailboxes.get(mail["To"]):
                    inbox.add_mail(mail, id(mail) in accepted)

    def check_signatures(self):
        for request in filter(_is_whole, self.hook.requests):
            moment = datetime.fromtimestamp(int(request.headers["webhook-timestamp"]), UTC)
            signature = Webhook(_KEY).sign(request.headers["webhook-id"], moment, request.body.decode())
            require(signature == request.headers["webhook-signature"], "a request has a wrong signature")

    def check_secrets(self, contents):
        bodies = [request.body for request in (*self.hook.requests, *self._monitor.requests)]
        for content in (*contents, *self.smtp.raw, *bodies):
            require(not any(secret.encode() in content for secret in (_PASSWORD, _TOKEN, _KEY)), "a secret leaked")

    def _note_beat(self, request):
        if request.path.startswith("/beat/"):
            self.last_beats[request.path.removeprefix("/beat/")] = time.monotonic()
        return Answer()


def _is_whole(request):
    """A sender that is killed can leave a request unfinished. It counts as not received."""
    return len(request.body) == int(request.headers.get("content-length", -1))
