"""The RAM that a memory's array nets may take."""

import os
import re
from weakref import WeakKeyDictionary

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)


class Budget:
    """`ram` is bytes, or a size such as "2G". By default it is RECALLNET_RAM, or else half of the machine's."""

    def __init__(self, ram: float | str | None) -> None:
        self._ram = os.environ.get("RECALLNET_RAM") or None if ram is None else ram
        self._claims: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._total = None if self._ram is None else _bytes(self._ram)

    @property
    def total(self) -> int:
        if self._total is None:
            import psutil

            self._total = psutil.virtual_memory().total // 2
        return self._total

    def claim(self, owner: object, size: int) -> bool:
        """Let `owner` have this many bytes in all, or if there is no room for them, none."""
        self._claims.pop(owner, None)
        if fits := sum(self._claims.values()) + size <= self.total:
            self._claims[owner] = size
        return fits


def _bytes(ram: float | str) -> int:
    size = _SIZE.fullmatch(ram.strip() if isinstance(ram, str) else f"{ram:f}")
    count = int(float(size[1]) * 1024 ** " kmgt".index((size[2] or " ").lower())) if size else 0
    if count < 2**16:
        raise ValueError(
            f"the RAM budget is {ram!r}; give at least 64K, as bytes or as a size such as '500M' or '4G'"
        )
    return count
