"""The alert rule, which `review` states. It uses no clock, database or network, so backtests run the same code."""
