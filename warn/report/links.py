"""The addresses of the site's pages, relative to the job's archive folder. Bulletins that were sent hold them."""

import re
from functools import lru_cache
from urllib.parse import quote

from warn.base.fingerprints import fingerprint_of
from warn.core.districts import fold

FRONT_PAGE, BULLETINS = "index.html", "bulletins.html"
DISTRICTS, AREAS = "districts", "areas"


def bulletin_folder(public_url: str | None, edition: str) -> str | None:
    """The full address, for an office that publishes its archive."""
    return public_url and f"{public_url}/{quote(edition)}"


@lru_cache(maxsize=20_000)
def district_page(location: str) -> str:
    return f"{DISTRICTS}/{_file_name(location)}"


def area_page(location: str) -> str:
    return f"{AREAS}/{_file_name(location)}"


def _file_name(location: str) -> str:
    """Only plain letters are kept, to be safe on any disk. The hash keeps apart the locations that then look alike."""
    return f"{re.sub('[^a-z0-9]', '', fold(location))[:32] or 'x'}-{fingerprint_of(location)[:10]}.html"
