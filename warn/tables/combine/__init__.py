"""Turns tidy tables into one value for each district and period of the job."""
