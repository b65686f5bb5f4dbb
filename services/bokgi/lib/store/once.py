"""Computing a thing once, where several threads may ask for it."""

import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Self, TypeVar, overload

T = TypeVar("T")


def get_or_compute(cache: dict[Any, Any], key: Hashable, compute: Callable[[], T]) -> T:
    """Returns the value under `key`, computing it if it is missing. One thread computes while the others wait."""
    with cache.setdefault("_locks", {}).setdefault(key, threading.Lock()):
        if key not in cache:
            cache[key] = compute()
        value: T = cache[key]
        return value


class once(cached_property[T]):
    """A cached property that one thread computes for each instance, while the others wait.

    Python 3.11's own locks every instance at once, and 3.12's none.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else get_or_compute(vars(instance), self.attrname, lambda: self.func(instance))
