"""How a value gets its risk class."""
