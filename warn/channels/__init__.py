"""The ways to send a message. `settings` lists those that a job can name, and the other files do their work."""
