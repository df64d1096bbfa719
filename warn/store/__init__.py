"""The state: one SQLite file for all jobs. Each module here reads and writes one group of its tables."""
