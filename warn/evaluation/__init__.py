"""Judging forecasts, always forward in time."""
