"""Building a mail from a message, and sending it to an SMTP server."""

import base64
import mimetypes
import re
import smtplib
import socket
import ssl
from contextlib import suppress
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage, MIMEPart
from email.utils import formatdate
from typing import Any

from warn.base.secrets import Secret
from warn.base.text import plain
from warn.channels.message import Message
from warn.errors import DeliveryError, InputError
from warn.net.safeguards import quoted, trusted_certificates, within

_LOGIN_NEEDED = (530, 534, 535, 538)
_TOO_LARGE_OR_FULL = 552
_OUR_SETTINGS = re.compile(rb"^5\.7\.|relay(ing| access| not| denied)|to relay|authenticat", re.IGNORECASE)
_SECONDS_TO_QUIT = 2


def build_mail(message: Message, name: str, sender: str, recipient: str, delivery_id: str) -> EmailMessage:
    mail = EmailMessage(policy.SMTP.clone(cte_type="7bit", refold_source="none"))
    user, _, domain = sender.rpartition("@")
    # "=?" starts an encoded word, which a mail program would turn into other text, and even into line breaks.
    subject = plain(message.subject).replace("=?", "= ?")
    # The subject is split into lines here, because the library puts a space before subjects of some lengths.
    mail.set_raw("Subject", Header(subject, header_name="Subject").encode())
    mail["From"] = Address(name, user, domain)
    mail["To"] = recipient
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = f"<{delivery_id}@{domain}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(message.text)
    mail.add_alternative(message.html, subtype="html")
    page: MIMEPart = list(mail.iter_parts())[-1]
    for filename, content in message.files.items():
        if f'"cid:{filename}"' in message.html:
            page.add_related(content, cid=f"<{filename}>", disposition="inline", **_described(filename))
        else:
            mail.add_attachment(content, **_described(filename))
    if page.is_multipart():
        page.set_param("type", "text/html")
    return mail


def _described(filename: str) -> dict[str, Any]:
    maintype, subtype = (mimetypes.guess_type(filename)[0] or "application/octet-stream").split("/")
    params = {"charset": "utf-8"} if maintype == "text" else None
    return {"maintype": maintype, "subtype": subtype, "filename": filename, "params": params}


def submit_mail(
    mail: EmailMessage,
    sender: str,
    recipient: str,
    server: tuple[str, int],
    security: str,
    login: tuple[str, Secret] | None,
    timeout: float,
) -> None:
    try:
        credentials = (login[0], login[1].reveal()) if login else None
    except InputError as error:
        raise DeliveryError(str(error)) from None
    client = _Client(server[0], security, timeout)

    def exchange() -> None:
        client.open(*server)
        if credentials:
            client.login(*credentials)
        client.sendmail(sender, [recipient], mail.as_bytes())  # send_message would write "From " as ">From ".

    try:
        within(timeout, exchange)
    except (OSError, UnicodeError) as error:
        raise _failure(error, server, timeout, credentials) from None
    else:
        with suppress(OSError):  # The mail was accepted, even if QUIT fails.
            within(min(timeout, _SECONDS_TO_QUIT), client.quit)
    finally:
        client.hang_up()


class _Client(smtplib.SMTP):
    """A client that does not connect when it is made, so that another thread can close it at any stage."""

    def __init__(self, host: str, security: str, timeout: float) -> None:
        super().__init__(timeout=timeout, local_hostname="localhost")
        self._host = host  # smtplib checks the certificate against this name.
        self._security = security
        self._hung_up = False

    def open(self, host: str, port: int) -> None:
        code, greeting = self.connect(host, port)
        if code != 220:
            raise smtplib.SMTPConnectError(code, greeting)
        assert self.sock
        # Every mail server accepts an IP address in the greeting. A small server's own name is often refused.
        address = self.sock.getsockname()[0]
        self.local_hostname = f"[IPv6:{address}]" if ":" in address else f"[{address}]"
        if self._security == "starttls":
            self.starttls(context=trusted_certificates())

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        connection = socket.create_connection((host, port), timeout)
        if self._security == "tls":
            return trusted_certificates().wrap_socket(connection, server_hostname=host)
        return connection

    def send(self, data: Any) -> None:
        if self._hung_up:  # Time ran out during the name look-up or the TLS handshake.
            self.close()
            raise TimeoutError
        super().send(data)

    def hang_up(self) -> None:
        self._hung_up = True
        if connection := self.sock:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # This wakes a thread that is waiting to read.
        self.close()


def _failure(
    error: Exception, server: tuple[str, int], timeout: float, credentials: tuple[str, str] | None
) -> DeliveryError:
    """A failure is permanent only if this recipient or this mail was refused. Time or the operator can fix others."""
    where = f"{server[0]}:{server[1]}"
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        return DeliveryError(f"{where} did not finish within {timeout:g} seconds; check host, port and security")
    if isinstance(error, ssl.SSLCertVerificationError):
        return DeliveryError(f"the certificate of {where} is not trusted: {error.verify_message}")
    if isinstance(error, UnicodeError):
        return DeliveryError(f"{where}: the host is not a valid name, or the username or password is not ASCII")
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        [(code, words)] = error.recipients.values()
        permanent = code != _TOO_LARGE_OR_FULL and not _OUR_SETTINGS.search(words)
    elif isinstance(error, smtplib.SMTPResponseException):
        code, words = error.smtp_code, error.smtp_error  # type: ignore[assignment]
        permanent = isinstance(error, smtplib.SMTPDataError) or code == _TOO_LARGE_OR_FULL
    else:
        return DeliveryError(f"{where}: {quoted(str(error)).rstrip('.')}; check host, port and security")
    as_sent = (credentials[1], "\0".join(("", *credentials))) if credentials else ()
    reason = words.decode(errors="replace") if isinstance(words, bytes) else words
    return DeliveryError(
        f"{where} answered {code} {quoted(reason, (base64.b64encode(text.encode()).decode() for text in as_sent))}",
        permanent=permanent and code >= 500 and code not in _LOGIN_NEEDED,
    )
