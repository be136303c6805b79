"""A memory over HTTP."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import numpy as np
from pydantic import Field
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from recallnet import datasets
from recallnet.matching.candidates import Fit
from recallnet.media.cue import Cue
from recallnet.media.file import File, wav_of
from recallnet.memory.found import Found
from recallnet.memory.memory import Memory
from recallnet.playground.calls import as_bits, route
from recallnet.playground.fields import MOST_EXACT, RequestModel, number, whole_number
from recallnet.playground.uploads import UPLOAD_FORM, Upload, uploads
from recallnet.playground.views import Views, numbers_of, value_of

# Limits chosen by hand, to bound the size of one answer.
_MOST_LISTED = 200
_MOST_NEAREST = 1000
_PLAYED_SECONDS = 600

_Fraction = Annotated[float, number(0, 1)]


class BrowseRequest(RequestModel):
    start: Annotated[int, whole_number(0, MOST_EXACT)] = 0
    count: Annotated[int, whole_number(1, _MOST_LISTED)] = 50


class FireRequest(RequestModel):
    trigger: int
    strength: _Fraction = 1.0


class DaydreamRequest(RequestModel):
    strength: _Fraction = 1.0


class LearnRequest(RequestModel):
    item: dict[str, Any]


class LearnFilesRequest(RequestModel):
    files: list[Upload] = Field(description=f"a list of {UPLOAD_FORM}")


class ForgetRequest(RequestModel):
    trigger: int


class RecallRequest(RequestModel):
    """`cue` maps nets to values. In its place, `text` or `file` is tried in every net that could hold it."""

    text: str | None = None
    file: Upload | None = Field(None, description=UPLOAD_FORM)
    cue: dict[str, Any] | None = None
    false_accepts: _Fraction = 0.01


class NearestRequest(RequestModel):
    net: str
    cues: list[Any]
    k: Annotated[int, whole_number(1, _MOST_NEAREST)] = 1
    metric: str = "euclidean"


class FileRequest(RequestModel):
    trigger: int
    net: str


def sample_memory() -> Memory:
    """A memory in RAM that holds the sample images, with their labels."""
    sample = datasets.fashion_sample()
    memory = Memory()
    memory.learn_many({"image": sample.images, "label": [datasets.FASHION_CLASSES[k] for k in sample.labels]})
    return memory


class MemoryApi:
    """The routes under which one memory is served. Each method answers one of them."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._views = Views(memory)

    def routes(self) -> list[Route]:
        """Each route, with the model that checks its request."""
        return [
            route("GET", "/memory", RequestModel, self.describe),
            route("GET", "/items", BrowseRequest, self.browse),
            route("POST", "/items", LearnRequest, self.learn),
            route("POST", "/files", LearnFilesRequest, self.learn_files),
            route("GET", "/items/{trigger:int}", FireRequest, self.fire),
            route("DELETE", "/items/{trigger:int}", ForgetRequest, self.forget),
            route("GET", "/items/{trigger:int}/file", FileRequest, self.file),
            route("GET", "/items/{trigger:int}/sound", FileRequest, self.sound),
            route("GET", "/daydream", DaydreamRequest, self.daydream),
            route("POST", "/recall", RecallRequest, self.recall),
            route("POST", "/nearest", NearestRequest, self.nearest),
        ]

    def warm_up(self) -> None:
        """Load the first array net and its kernels, so that the first stroke need not wait for them."""
        net = next((net for net in self._memory.nets.values() if net.picture_shape), None)
        if net is not None:
            cue = np.arange(net.size).reshape(net.shape) % 7  # Any cue that is neither flat nor stored will do.
            self._memory.recall({net.name: cue})
            self._memory.nearest(net.name, cue)

    def describe(self, _: RequestModel) -> dict[str, Any]:
        """The store's name, its number of items and its nets."""
        path = self._memory.path
        return {
            "store": path and path.name,
            "count": len(self._memory),
            "nets": {name: self._views.net(net) for name, net in self._memory.nets.items()},
        }

    def browse(self, request: BrowseRequest) -> dict[str, Any]:
        """A page of items in brief."""
        triggers = list(self._memory)
        listed = triggers[request.start : request.start + request.count]
        return {"count": len(triggers), "items": self._briefs(listed)}

    def fire(self, request: FireRequest) -> dict[str, Any]:
        """One item in full."""
        item = self._memory.fire(request.trigger, strength=request.strength)
        return {"trigger": request.trigger, "item": self._views.item(item)}

    def daydream(self, request: DaydreamRequest) -> dict[str, Any]:
        """A random item in full."""
        for trigger, item in self._memory.daydream(1, strength=request.strength):
            return {"trigger": trigger, "item": self._views.item(item)}
        raise KeyError("the memory is empty")

    def learn(self, request: LearnRequest) -> dict[str, Any]:
        """Learn one item."""
        with uploads() as unpack:
            item = self._values(request.item, unpack)
            return {"trigger": self._memory.learn({net: _without_path(value) for net, value in item.items()})}

    def learn_files(self, request: LearnFilesRequest) -> dict[str, Any]:
        """Learn files as a folder's are learned, and report on each by its name."""
        with uploads() as unpack:
            report = self._memory.learn_files(*map(unpack, request.files), keep_paths=False)
        return {
            field: entries if field == "learned" else [(path.name, detail) for path, detail in entries]
            for field, entries in vars(report).items()
        }

    def forget(self, request: ForgetRequest) -> dict[str, Any]:
        """Forget one item."""
        self._memory.forget(request.trigger)
        return {"forgotten": request.trigger}

    def recall(self, request: RecallRequest) -> dict[str, Any]:
        """The result of a recall, and for a pattern its plain nearest neighbour too, for the page to compare."""
        with uploads() as unpack:
            found = self._memory.recall(self._cue(request, unpack), false_accepts=request.false_accepts)
            plain = self._plain_nearest(found)
        return {
            "trigger": found.trigger,
            "best": found.best,
            "confidence": found.confidence,
            "relation": found.relation,
            "matches": found.matches,
            "item": found.best_item and self._views.item(found.best_item),
            "fits": {net: _fit_view(fit) for net, fit in found.fits.items()},
            "runners_up": self._briefs(found.runners_up),
            "nearest": next(iter(self._briefs(plain)), None),
        }

    def nearest(self, request: NearestRequest) -> dict[str, Any]:
        """Exact search."""
        cues = numbers_of(request.cues)
        triggers, distances = self._memory.nearest(request.net, cues, request.k, metric=request.metric)
        return {"triggers": triggers, "distances": distances}

    def file(self, request: FileRequest) -> Response:
        """The file's own bytes, as a download, so that a browser never runs them."""
        file = self._file(request)
        name = quote(file.name, safe="", errors="replace")
        headers = {
            "content-disposition": f"attachment; filename*=UTF-8''{name}",
            "content-length": str(file.size),
        }
        return StreamingResponse(iter(file.parts()), headers=headers, media_type="application/octet-stream")

    def sound(self, request: FileRequest) -> Response:
        """The start of a sound as WAV, which every browser plays."""
        file = self._file(request)
        if (wav := wav_of(file, _PLAYED_SECONDS)) is None:
            raise ValueError(f"{file.name} is no sound")
        return Response(wav, media_type="audio/wav")

    def _plain_nearest(self, found: Found) -> list[int]:
        """The trigger that is nearest to the cue's first pattern, if it has one."""
        nets = self._memory.nets
        for net, value in found.cue.items():
            if found.best is not None and nets[net].shape:
                triggers: list[int] = self._memory.nearest(net, [value])[0][0].tolist()
                return triggers
        return []

    def _cue(self, request: RecallRequest, unpack: Callable[[Any], Path]) -> str | Path | dict[str, Any]:
        if request.text is not None:
            return request.text
        if request.file is not None:
            return unpack(request.file)
        if request.cue is None:
            raise ValueError("'cue' is missing")
        return self._values(request.cue, unpack)

    def _values(self, sent: dict[str, Any], unpack: Callable[[Any], Path]) -> dict[str, Any]:
        nets = self._memory.nets
        return {name: value_of(value, nets.get(name), unpack) for name, value in sent.items()}

    def _file(self, request: FileRequest) -> File:
        file = self._memory.fire(request.trigger).get(request.net)
        if not isinstance(file, File):
            raise KeyError(f"this item has no file in the net {request.net!r}")
        return file

    def _briefs(self, triggers: Any) -> list[dict[str, Any]]:
        briefs = []
        nets = self._memory.nets
        for trigger in map(int, triggers):
            with suppress(KeyError):  # Another tab or process has just forgotten it, or added a net.
                briefs.append(self._views.brief(trigger, self._memory.fire(trigger), nets))
        return briefs


def _fit_view(fit: Fit) -> dict[str, Any]:
    view = fit.summary() | {"description": str(fit)}
    return view if fit.mask is None else view | {"mask": as_bits(fit.mask)}


def _without_path(value: Any) -> Any:
    """An upload lies in a temporary folder, which is no place to remember."""
    return Cue(value).file if isinstance(value, Path) else value
