"""Keeping a book in step with its broker, and sending it the tickets that a person has approved."""
