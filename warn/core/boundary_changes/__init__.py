"""Districts that split or merge: what a job says of them, and how their history passes to their successors."""
