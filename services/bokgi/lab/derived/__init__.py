"""What the lab works out from the lake and keeps, so that a new session costs only its own work.

Each file is named for the inputs that it was computed from, and is read only while the lake still has just those. So
nothing is ever invalidated: after a revision, the files from its date on no longer match. Any file may be deleted.
"""
