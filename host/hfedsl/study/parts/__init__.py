"""What each recording is for, and what a recipe takes from the data."""
