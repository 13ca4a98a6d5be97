"""What sweeps and comparisons are made of."""
