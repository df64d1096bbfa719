"""The job file: what it holds, how it is loaded, and when it runs."""
