"""The application, and serving it on loopback."""

import html
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from recallnet import threads
from recallnet.errors import StoreError
from recallnet.memory.memory import Memory
from recallnet.playground import hopfield
from recallnet.playground.anneal import Cut, lattice_step
from recallnet.playground.calls import route
from recallnet.playground.guard import Guard
from recallnet.playground.jobs import Jobs
from recallnet.playground.memory import MemoryApi
from recallnet.playground.rbm import Training

_STATIC = Path(__file__).with_name("static")


def serve(memory: Memory, port: int, *, browser: bool, announce: Callable[[str], Any]) -> None:
    """Serve until Ctrl-C. `announce` gets the address, token included, once it can be opened."""
    token, api, cuts, trainings = secrets.token_urlsafe(24), MemoryApi(memory), Jobs[Cut](), Jobs[Training]()
    actions = {name: getattr(Training, name) for name in ("filters", "step", "dream", "example", "fill")}
    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        *api.routes(),
        *hopfield.routes(),
        route("POST", "/lattice", lattice_step),
        *cuts.routes("/cuts", Cut, graph=Cut.graph, step=Cut.step),
        *trainings.routes("/rbms", Training, **actions),
        route("GET", "/jobs", lambda _: {"cuts": len(cuts), "rbms": len(trainings)}),
    ]
    # No log of requests, since their addresses hold the token.
    config = uvicorn.Config(
        Guard(Starlette(routes=routes, exception_handlers={HTTPException: _no_such_request}), token),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    with (
        _listen(port) as listener,
        tempfile.TemporaryDirectory(prefix="recallnet-") as private,
        threads.serial_blas(),
    ):
        announce(address := f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
        threading.Thread(target=_warm_up, args=(api,), daemon=True).start()
        if (
            browser
        ):  # Any user can read a command line, so the browser's holds only the name of a private file.
            (page := Path(private, "open.html")).write_text(
                f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">'
            )
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _no_such_request(request: Request, error: Any) -> JSONResponse:
    return JSONResponse({"error": f"{error.detail}: {request.method} {request.url.path}"}, error.status_code)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise OSError(f"port {port} is taken or not allowed; --port 0 picks a free one") from error
    listener.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )  # Or each reply would wait 40 ms for its body.
    return listener


def _warm_up(api: MemoryApi) -> None:
    with suppress(ValueError, StoreError):  # The request that meets the same fault will name it.
        api.warm_up()
