"""The decisions of `warn init`, one module for each. A decision is made from evidence, or else it is a question."""
