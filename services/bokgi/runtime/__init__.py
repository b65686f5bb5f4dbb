"""Plumbing that the services share: settings, stores, the bus and wording."""
