"""Daily weather from online services."""
