"""Tickets, and the risk gate that each one passes."""
