"""Finds, fetches and runs what builds and emulates the firmware. docs/installing.md lists it.

`./run` uses `stamps` and `programs` before there is an environment, so those two keep to the
standard library of Python 3.8.
"""
