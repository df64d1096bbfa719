"""The data that every other package works with: periods, districts, the panel and risk classes."""
