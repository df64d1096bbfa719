"""Turning a situation into the message that people read."""
