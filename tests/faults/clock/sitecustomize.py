"""On PYTHONPATH, this gives a process a clock that the harness sets: the file WARN_TEST_CLOCK holds its offset."""

import os
import sys
import threading
import time
from pathlib import Path

sys.modules["pytest"] = None  # time_machine would import it, slowing every start
import time_machine  # noqa: E402

del sys.modules["pytest"]

file = Path(os.environ["WARN_TEST_CLOCK"])
real_minus_monotonic = time.time() - time.monotonic()
offset = float(file.read_text())
traveller = time_machine.travel(time.time() + offset).start()


def follow(offset):
    while True:
        time.sleep(0.1)
        if (wanted := float(file.read_text())) != offset:
            offset = wanted
            traveller.move_to(real_minus_monotonic + time.monotonic() + offset)


threading.Thread(target=follow, args=(offset,), daemon=True).start()
