"""What the DHIS2 source and channel share: logging in, periods, and errors."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from warn.base.secrets import Secret
from warn.base.settings import Settings
from warn.core.periods import WeekStart, number_of, year_of
from warn.net.http import BaseUrl, Reply, Session, basic_auth

Uid = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]{10}$")]


class Dhis2Server(Settings):
    url: Annotated[BaseUrl, AfterValidator(lambda url: url.removesuffix("/api"))]
    token: Secret | None = None
    username: str | None = None
    password: Secret | None = None

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        given = (bool(self.token), bool(self.username), bool(self.password))
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give either token, or username and password")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def call(self, session: Session, method: str, path: str, **options: Any) -> Reply:
        headers = {"Accept": "application/json", "Authorization": self._authorization()}
        return session.request(method, f"{self.url}/api/{path}", headers=headers, **options)

    def _authorization(self) -> str:
        if self.username and self.password:
            return basic_auth(self.username, self.password.reveal())
        assert self.token
        return f"ApiToken {self.token.reveal()}"


def dhis2_period(period: str, week_start: WeekStart) -> str:
    if "W" not in period:
        return period.replace("-", "")
    return f"{year_of(period)}{'SunW' if week_start == 'sunday' else 'W'}{number_of(period)}"


def login_failure(reply: Reply) -> str | None:
    """Some servers answer bad credentials with their login page, or a redirect to it."""
    if reply.status == 401 or 300 <= reply.status < 400 or (reply.ok and reply.body.lstrip().startswith(b"<")):
        return (
            f"DHIS2 did not accept the login (HTTP {reply.status}); check `url` and the credentials. "
            "Tokens expire after 30 days unless made to last longer"
        )
    return None


def reason_in(reply: Reply) -> str:
    fields = reply.fields
    return " ".join(str(fields[key]) for key in ("errorCode", "message") if fields.get(key))
