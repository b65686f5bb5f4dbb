"""A research desk for the Korean stock market."""
