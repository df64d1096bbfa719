"""Builds the network's weights: `python -m training`. It needs the `train` extra, and is not in the wheel."""
