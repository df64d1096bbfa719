"""Telling later whether something has changed. Digests are stored, so their form is part of the state's format."""

import hashlib
import json


def fingerprint_of(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
