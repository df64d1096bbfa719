"""Finding where districts are: boundary files, matching and kriging."""
