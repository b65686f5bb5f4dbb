"""Whole commands, timed beside their peers. Run by `make bench`; never part of the tests."""
