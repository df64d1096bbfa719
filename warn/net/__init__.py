"""Network code that sources and channels share."""
