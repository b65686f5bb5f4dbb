"""The error of a store that is away."""

from bokgi.domain.errors import BokgiError


class StoreUnavailable(BokgiError):
    """The journal or the object store cannot be used now. Work should wait for it, not fail."""
