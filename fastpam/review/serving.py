"""Starts the page's server, on this computer alone."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path

from fastpam.errors import FastpamError, ModelError, require

_LOOPBACK = "127.0.0.1"


def serve(
    path: Path,
    reviewer: str,
    announce: Callable[[str], None],
    *,
    port: int = 0,
    browser: bool = True,
    model: Path | None = None,
) -> None:
    """Serve until interrupted. ``announce`` gets the address before the slow imports; requests wait meanwhile."""
    from fastpam.survey import Survey

    Survey(path).close()
    uvicorn = require("uvicorn", "review")
    models = [model] if model else []
    if model:
        from fastpam.detection.model import load_model

        if (task := load_model(model).task) != "tracer":
            raise ModelError(f"{model}: is a {task}, and boxes are traced by a tracer")
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise FastpamError(f"port {port} cannot be used ({error.strerror}): leave --port out for a free one") from None
    with listener:
        token, ticket = secrets.token_hex(16), secrets.token_hex(16)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token="
        announce(address + token)
        require("fastapi", "review")
        from fastpam.review.app import make_app

        app = make_app(path, token, reviewer, models, ticket if browser else None)
        threading.Thread(target=_warm_up, args=(models,), daemon=True).start()
        if browser:
            threading.Thread(target=webbrowser.open, args=(address + ticket,), daemon=True).start()
        options = {"lifespan": "off", "ws": "none", "proxy_headers": False, "timeout_keep_alive": 600}
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=3, **options)
        uvicorn.Server(config).run([listener])


def _warm_up(models: Sequence[Path]) -> None:
    """Loads the kernels and the model, so that the first correction is as quick as the rest."""
    import numpy as np

    from fastpam.review import tracing
    from fastpam.source import ArraySource

    rate = 96_000
    time_s = np.arange(rate) / rate
    sweep = np.sin(2 * np.pi * (6000 + 3000 * time_s) * time_s) * (np.abs(time_s - 0.5) < 0.2)
    source = ArraySource((3000 * sweep + np.random.default_rng(0).normal(0, 100, rate)).astype(np.int16)[:, None], rate)
    tracing.snapped(source, 1, np.array([[0.3, 7800], [0.7, 10_200]]))
    tracing.traced(source, 1, (0.2, 0.8), (5000, 12_000), models)
