"""Reading tables as offices keep them: bytes, a grid of cells, its header and layout, tidy rows, the job's periods."""
