"""The formula language: its fields and functions, its parser, and its evaluation over a frame of bars."""
