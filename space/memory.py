"""What the app remembers of its visitors: kept apart by session, bounded in bytes, and forgotten on a timer."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import TTLCache

from ctlgan_hub import CtlganError
from space import limits

Value = TypeVar("Value")


class Memory(Generic[Value]):
    """When it is full, what was used longest ago goes first."""

    def __init__(self, most_bytes: int, seconds: float, weigh: Callable[[Value], int]) -> None:
        self._lock = threading.Lock()
        self._items: TTLCache[tuple[str, Hashable], Value] = TTLCache(most_bytes, seconds, getsizeof=weigh)
        self._sweeping = False

    def _sweep(self) -> None:
        """Runs in a thread, for as long as there is something to forget."""
        while True:
            time.sleep(min(self._items.ttl, limits.SWEEP_EVERY))
            with self._lock:
                self._items.expire()
                if not self._items:
                    self._sweeping = False
                    return

    def get(self, visitor: str, key: Hashable) -> Value | None:
        with self._lock:
            return self._items.get((visitor, key))

    def put(self, visitor: str, key: Hashable, value: Value, most: int) -> None:
        """Keep `value`, and no more than `most` of this visitor's, dropping their oldest."""
        with self._lock:
            if self._items.getsizeof(value) > self._items.maxsize:
                raise CtlganError("that is too large for this app to hold")
            self._items[visitor, key] = value
            for old in [pair for pair in self._items if pair[0] == visitor][:-most]:
                self._items.pop(old, None)
            if not self._sweeping:
                threading.Thread(target=self._sweep, daemon=True).start()
                self._sweeping = True

    def of(self, visitor: str) -> list[Hashable]:
        """A visitor's keys, oldest first."""
        with self._lock:
            return [key for owner, key in self._items if owner == visitor]
