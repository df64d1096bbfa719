"""From a panel to delivered bulletins: what changed, who should hear, and whether they did."""
