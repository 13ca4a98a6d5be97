"""The ways to train, each a round at a time."""
