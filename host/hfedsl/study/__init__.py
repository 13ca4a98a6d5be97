"""Dry runs. Most modules here are one of the package's calls; docs/architecture.md has a map."""
