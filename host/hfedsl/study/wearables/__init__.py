"""A study's bench wearables, and how their stores are filled."""
