"""The alert rule. It is pure: it uses no clock, database or network, so backtests run the same code as live jobs."""
