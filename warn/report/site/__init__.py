"""The static site. It takes its figures and sentences from `warn.report`, so the two cannot disagree."""
