"""Telling systemd how the service is doing (sd_notify). Outside systemd, nothing happens."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify(*lines: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(1)
            sender.sendto("\n".join(lines).encode(), "\0" + address[1:] if address.startswith("@") else address)
    except OSError as error:
        log.warning("cannot notify systemd: %s", error)


def watchdog_interval() -> float | None:
    """Give the seconds between pings, or None if systemd expects no pings."""
    microseconds = int(os.environ.get("WATCHDOG_USEC", 0))
    return microseconds / 1e6 / 3 if microseconds else None
