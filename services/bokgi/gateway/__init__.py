"""Triggers in; reports, exports and health checks out."""
