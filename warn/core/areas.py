"""The names that areas share. Routing needs them in every run, so this file loads no numeric library."""

EVERYWHERE = "all"
"""The location of the area that holds every district."""
STATES = ("usual", "raised", "epidemic")
EPIDEMIC = STATES[-1]
