"""What the app remembers of its visitors: kept apart, bounded, and forgotten on a timer."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from weakref import WeakValueDictionary

from cachetools import TLRUCache

from ctlgan_hub import CtlganError
from space import limits


@dataclass
class _Entry[Value]:
    value: Value
    weight: int
    used: int
    expires: float


class Memory[Value]:
    """Holds values that weigh `most` in all, and `each` of them for a visitor. The longest unused goes first."""

    def __init__(self, most: int, each: int, seconds: float, weigh: Callable[[Value], int] = lambda _: 1) -> None:
        self._lock, self._each, self._seconds, self._weigh = threading.Lock(), each, seconds, weigh
        self._items: TLRUCache[tuple[str, Hashable], _Entry[Value]]
        self._items = TLRUCache(most, lambda _, entry, __: entry.expires, getsizeof=lambda entry: entry.weight)
        self._making: WeakValueDictionary[tuple[str, Hashable], threading.Lock] = WeakValueDictionary()
        self._uses = count()
        self._sweeping = False

    def _sweep(self) -> None:
        """Runs in a thread, for as long as there is something to forget."""
        while True:
            time.sleep(min(self._seconds, limits.SWEEP_EVERY))
            with self._lock:
                self._items.expire()
                if not self._items:
                    self._sweeping = False
                    return

    def get(self, visitor: str, key: Hashable) -> Value | None:
        with self._lock:
            if (entry := self._items.get((visitor, key))) is None:
                return None
            entry.used = next(self._uses)
            return entry.value

    def recall(self, visitor: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """What is kept, or else what `make` gives. Of several who ask at once, one makes it and the others wait."""
        with self._lock:
            making = self._making.setdefault((visitor, key), threading.Lock())
        with making:
            if (value := self.get(visitor, key)) is None:
                self.put(visitor, key, value := make())
            return value

    def put(self, visitor: str, key: Hashable, value: Value) -> None:
        with self._lock:
            entry = _Entry(value, self._weigh(value), next(self._uses), time.monotonic() + self._seconds)
            if entry.weight > self._items.maxsize:
                raise CtlganError("that is too large for this app to hold")
            self._items[visitor, key] = entry
            for old, _ in sorted(self._entries(visitor).items(), key=lambda pair: pair[1].used)[: -self._each]:
                self._items.pop((visitor, old), None)
            if not self._sweeping:
                threading.Thread(target=self._sweep, daemon=True).start()
                self._sweeping = True

    def weigh_again(self, visitor: str, key: Hashable) -> None:
        """For a value that may have grown. It is kept no longer for that."""
        with self._lock:
            entry = self._items.get((visitor, key))
            if entry and (weight := self._weigh(entry.value)) != entry.weight:
                self._items.pop((visitor, key), None)
                if weight <= self._items.maxsize:
                    entry.weight = weight
                    self._items[visitor, key] = entry

    def forget(self, visitor: str, key: Hashable) -> None:
        with self._lock:
            self._items.pop((visitor, key), None)

    def of(self, visitor: str) -> dict[Hashable, Value]:
        """All that a visitor has, oldest first. Looking does not change which of them goes next."""
        with self._lock:
            entries = sorted(self._entries(visitor).items(), key=lambda pair: pair[1].expires)
            return {key: entry.value for key, entry in entries}

    @property
    def weight(self) -> float:
        """Of all that it holds."""
        with self._lock:
            return self._items.currsize

    def _entries(self, visitor: str) -> dict[Hashable, _Entry[Value]]:
        found = {key: self._items.get((owner, key)) for owner, key in list(self._items) if owner == visitor}
        return {key: entry for key, entry in found.items() if entry}
