"""A job that has one address on several channels, and the state that 0.2.0 left for it.

To make that state again, copy this file into a checkout of 0.2.0, and run it there as a module.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

from tests.office import HIGH, Office
from tests.servers import SmtpServer
from warn.store.database import back_up

STATE = "shared-address-0.2.0.db"
READERS = {
    "north": {"districts": ["A"]},
    "nord": {"districts": ["A"], "language": "fr"},
    "south": {"districts": ["B", "C"]},
    "sur": {"districts": ["B", "C"], "language": "es"},
    "everything": {},
}
OPERATORS = {"english": {"operator": True}, "french": {"operator": True, "language": "fr"}}


def mail_to(address, smtp):
    server = {"host": "127.0.0.1", "port": smtp.port, "security": "none"}
    return {"type": "email", **server, "from": "warn@example.org", "to": [address]}


def office_in_working_folder():
    office = Office(Path())
    office.settings["language"] = "id"
    return office


def make(target):
    """Everyone has had a message. The next bulletins were too large, and their smaller forms are still pending."""
    with SmtpServer() as smtp, tempfile.TemporaryDirectory() as folder, chdir(folder):
        office = office_in_working_folder()
        office.channels = [mail_to("desk@example.org", smtp) | keys for keys in READERS.values()]
        office.channels += [mail_to("it@example.org", smtp) | keys for keys in OPERATORS.values()]
        office.run()
        office.report("2020-01", A=HIGH, B=HIGH)
        smtp.largest_mail, smtp.script = 20_000, ["451 Try later"] * len(READERS)
        office.run(expect=1)
        back_up(office.state, target)


if __name__ == "__main__":
    make(Path(STATE).absolute())
