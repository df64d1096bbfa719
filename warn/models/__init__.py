"""The forecasting models. `settings` lists those that a job can name, and the other files do their work."""
