"""The evening's plan."""
