"""The messages that bokgi's services exchange. A new field has a default; a new meaning is a new version."""
