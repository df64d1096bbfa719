"""The parts of a bulletin. Each module words one part from the figures, and `assemble` puts them in order."""
