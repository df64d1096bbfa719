"""The five papers' models, as job settings."""
