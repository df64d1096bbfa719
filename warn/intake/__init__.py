"""From the sources into the state, and from the state into a panel."""
