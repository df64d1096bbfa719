"""The charts of a bulletin."""
