"""Drawing the bulletin's map."""
