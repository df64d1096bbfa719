"""Reads tables as offices keep them.

`read` (bytes and data frames) and `folder` (files on disk) are the ways in. The steps are in this order: `files` opens
grids of cells, `layouts` makes a tidy table of each with the help of `cells`, and `combine` joins those into a batch.

Along the way, `faults` says what becomes of a cell that cannot be read, and
`files.endings` finds a file that is cut short.
"""
