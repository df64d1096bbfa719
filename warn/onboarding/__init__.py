"""Help for a new user: `warn init`, `warn check` and `warn demo`."""
