"""Small helpers that know nothing about diseases, districts or jobs."""
