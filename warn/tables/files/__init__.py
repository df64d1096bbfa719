"""Finds a source's files, and opens each one as grids of cells."""
