"""Finds the header, districts, periods and values in a grid, and makes a tidy table of them."""
