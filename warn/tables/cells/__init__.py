"""Reads what one cell or column says: numbers, dates and known words."""
