"""What the server holds for a tab between requests. Nothing runs unless the tab asks for its next step."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from starlette.routing import Route

from recallnet.playground.calls import Asked, route

MOST_JOBS = 32  # Of each kind. One more puts out the one that has waited longest.

Job = TypeVar("Job")


class Jobs(Generic[Job]):
    def __init__(self) -> None:
        self._jobs: OrderedDict[str, tuple[Job, threading.Lock]] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._jobs)

    def routes(
        self, path: str, make: Callable[[Asked], Job], **actions: Callable[[Job, Asked], Any]
    ) -> list[Route]:
        """POST to `path` starts a job, POST to `path/id/action` acts on it, and DELETE of `path/id` ends it."""

        def start(asked: Asked) -> dict[str, str]:
            job, name = make(asked), secrets.token_hex(16)
            with self._lock:
                self._jobs[name] = job, threading.Lock()
                if len(self._jobs) > MOST_JOBS:
                    self._jobs.popitem(last=False)
            return {"id": name}

        def act(asked: Asked) -> Any:
            with self._lock:
                if (name := asked.get("id", str)) not in self._jobs or asked.get(
                    "action", str
                ) not in actions:
                    raise KeyError("that run is over, or has no such step; start it again")
                self._jobs.move_to_end(name)
                job, lock = self._jobs[name]
            with lock:
                return actions[asked.get("action", str)](job, asked)

        def end(asked: Asked) -> dict[str, bool]:
            with self._lock:
                return {"ended": self._jobs.pop(asked.get("id", str), None) is not None}

        return [
            route("POST", path, start),
            route("POST", path + "/{id}/{action}", act),
            route("DELETE", path + "/{id}", end),
        ]
