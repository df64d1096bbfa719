"""A fingerprint is a short hash that shows whether something has changed. They are stored, so keep their form."""

import hashlib
import json


def fingerprint_of(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
