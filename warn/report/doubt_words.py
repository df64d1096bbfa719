"""What readers are told of a doubt, in their language. The operator's message gives the details, in English."""

from warn.core.doubts import DoubtKind
from warn.report.language import Words


def doubt_sentence(words: Words, kind: DoubtKind) -> str:
    _ = words.gettext
    sentences: dict[DoubtKind, str] = {
        "impossible": _("The count is too large to be true. It is left out of forecasts and totals."),
        "jump": _("The count is far above any in the year before, and may be mistyped."),
        "population": _("The population may be mistyped. The smaller of two figures is used."),
        "population unit": _("Populations may be in thousands. If so, rates and classes are far too high."),
        "running totals": _("The counts may be running totals. If so, they are too high."),
        "zeros": _("Counts of zero may be reports that have not come in."),
        "early zeros": _("Early years of zeros may be years without reports. If so, usual is too low."),
        "step": _("The way of counting may have changed over a year ago. If so, usual is out of date."),
        "incomplete": _("Some reports are missing from the count, so the true count may be higher."),
        "dated ahead": _(
            "Some counts are dated in the future. They are read as counts so far for the likeliest period."
        ),
        "silent": _("Reports have stopped. No data does not mean low risk."),
        "renamed": _("One district may appear under two names."),
        "kept": _("The source no longer gives some values. Those that it gave before are still used."),
        "total": _("The count equals that of the area's other districts together. It may be their total."),
        "other": _("Some of the data may be wrong, or could not be read."),
    }
    return sentences[kind]
