"""What templates are given. It is finished text in the reader's language, and none of it leads to the job's secrets."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Badge:
    """A class, an area's state, or "no data"."""

    name: str
    colour: str
    ink: str
    """A text colour that can be read on `colour`."""
    emoji: str


class Entry(str):
    """A place with some facts, as text such as "Aru (412 cases)". HTML can link its `name`."""

    name: str
    facts: str
    page: str
    """Its page, from the site's folder."""
    url: str | None
    """That page on the published site."""


@dataclass(frozen=True)
class Listing:
    """A heading over some places."""

    heading: str
    entries: list[Entry]
    badge: Badge | None = None
    note: str = ""
    actions: list[str] = field(default_factory=list)
    is_minor: bool = False
    """Whether it should give up its room to the other lines."""


@dataclass(frozen=True)
class Picture:
    file: str
    alt: str


@dataclass(frozen=True)
class AreaSummary:
    location: str
    name: str
    badge: Badge
    is_alarm: bool
    """Whether its state is above usual."""
    is_whole: bool
    """Whether it holds every district of the job."""
    state: str
    """Such as "Epidemic since May 2024"."""
    total: str
    details: list[str]
    """Sentences on usual, the direction, and how many districts reported."""
    outlook: str
    near: str
    """The total over the job's horizons, unless `outlook` gives it."""
    actions: list[str]
    """What the office recommends for its state."""
    value: str
    """This and the rest are the cells of a table."""
    full: str
    """What `value` is expected to become with late reports, such as "≈140". Often empty."""
    late: str
    """The period of `value`, where that is not the origin."""
    multiple: str
    direction: str
    url: str | None
    """Its page on the published site."""


@dataclass(frozen=True)
class Priority:
    location: str
    name: str
    badge: Badge
    value: str
    """The latest report."""
    full: str
    """What it is expected to become with late reports, such as "≈140". `rate` and `multiple` are then of this."""
    remark: str
    """Such as its period, where that is not the origin. Often empty, as the next four can be."""
    rate: str
    multiple: str
    direction: str
    arrow: str
    expected: str
    """The total over the job's horizons."""
    deaths: str
    """Such as "9 deaths (case fatality 3%)". Empty if they were not reported."""
    ahead: str
    """Such as "forecast high (Aug 2024, 82%)". Empty unless that is above its class."""
    page: str
    url: str | None
    """Its page on the published site."""
    actions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RecordSummary:
    introduction: str
    rows: list[tuple[str, str]]
    """Each outcome of a warning with its count, and then the share of rises that were foreseen."""


@dataclass(frozen=True)
class Bulletin:
    title: str
    subject: str
    area: AreaSummary | None
    """The readers' own area. None when the target is not a count."""
    alarms: list[str]
    """What `area` does not show, such as an epidemic in one part of it."""
    curve: Picture | None
    other_areas: list[AreaSummary]
    """Worst first."""
    area_lines: list[Listing]
    """Those of `other_areas` that are above usual, or whose epidemic has just ended."""
    priorities: list[Priority]
    priorities_note: str
    headline: str
    """What has changed, in numbers of districts."""
    dateline: str
    cautions: list[str]
    """Overdue data and stale sources: shown above everything else."""
    summary: list[Listing]
    tally: list[tuple[Badge, str]]
    corrections: list[str]
    unmarked: list[Entry]
    """The earlier alerts that nobody has looked at, oldest first."""
    marks: list[str]
    """A sentence for each alert that has a mark, newest first."""
    value_heading: str
    map: Picture | None
    map_notes: list[str]
    standing: list[Listing]
    already: list[Listing]
    falls: list[Listing]
    unreported: list[Listing]
    record: RecordSummary | None
    outlook_record: str
    """One sentence on the past outlooks for `area`. Empty if none can be judged yet."""
    notes: list[str]
    credits: list[tuple[str, str]]
    """Text and link."""
    table: str
    """The attached file's name."""
    url: str | None
    """The bulletin's page in the published archive."""
    site_url: str | None
    """The front page of the published site."""
