"""The page's routes. Audio is only ever named by its id in the survey, never by a path."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse

from fastpam.errors import AudioError, FastpamError
from fastpam.labels.reviewed import marked_spans
from fastpam.pictures import picture
from fastpam.review import editing, messages, queries
from fastpam.review.calls import Call, ConflictError, ReviewError, calls_by_id
from fastpam.review.guard import Guard
from fastpam.review.journal import Done, Journal
from fastpam.review.sound import playable
from fastpam.review.surroundings import Surroundings
from fastpam.survey import Survey

_PAGE = Path(__file__).with_name("page")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_LEAST_DB, _STEPS_A_DB = -15, 2  # of a spectrogram's bytes; page/spectrogram.js has the same
api = APIRouter()


def make_app(path: Path, token: str, reviewer: str, models: Sequence[Path] = (), ticket: str | None = None) -> Guard:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.path, app.state.reviewer, app.state.models = path, reviewer, models
    app.include_router(api, prefix=f"/{token}/api")
    app.add_exception_handler(FastpamError, _explained)
    app.add_exception_handler(RequestValidationError, _explained)
    app.get("/")(_constant(HTMLResponse, (_PAGE / "index.html").read_text("utf-8").replace("TOKEN", token)))
    for file in _PAGE.iterdir():
        if media_type := _MEDIA_TYPES.get(file.suffix):
            app.get(f"/{token}/{file.name}")(_constant(Response, file.read_bytes(), media_type=media_type))
    return Guard(app, token, ticket)


def _opened(request: Request) -> Iterator[Journal]:
    with Survey(request.app.state.path) as survey:
        yield Journal(survey, request.app.state.reviewer)


Opened = Annotated[Journal, Depends(_opened)]


@api.get("/survey")
def about(journal: Opened) -> Response:
    survey = journal.survey
    described = {"name": survey.path.name, "reviewer": journal.reviewer, "labels": queries.labels(survey)}
    return _json(described | {"actions": journal.recent(), "longest_view_s": messages.LONGEST_VIEW_S})


@api.get("/calls")
def listed(asked: Annotated[messages.Listing, Query()], journal: Opened) -> Response:
    ids, position = queries.page(journal.survey, asked.filter(), asked.order, asked.after(), asked.size)
    after = position and dict(zip(("after_group", "after_key", "after_id"), position, strict=True))
    return _json(_standing(journal.survey, ids) | {"after": after})


@api.get("/standing")
def standing(ids: Annotated[list[messages.Number], Query(max_length=500)], journal: Opened) -> Response:
    return _json(_standing(journal.survey, ids))


@api.get("/counts")
def counts(asked: Annotated[messages.Listing, Query()], journal: Opened) -> Response:
    return _json(queries.counts(journal.survey, asked.filter()))


@api.get("/files")
def files(containing: str, journal: Opened) -> Response:
    query = "SELECT id, name, channels, sample_rate FROM files WHERE frames AND instr(lower(name), lower(?))"
    found = journal.survey.query(f"{query} ORDER BY name LIMIT 100", (containing,))
    return _json([dict(zip(("id", "name", "channels", "sample_rate"), row, strict=True)) for row in found])


@api.get("/nearby")
def nearby(asked: Annotated[messages.Span, Query()], journal: Opened) -> Response:
    """The calls in a span, and where the files and their reviewed spans lie."""
    around = Surroundings(journal.survey, asked.file_id, asked.channel)
    files = [
        {"id": file.id, "name": file.name, "marked": marked_spans(journal.survey, file.id)[asked.channel]}
        | dict(zip(("start_s", "end_s"), (edge - around.offset_s for edge in around.spans_s[file.id]), strict=True))
        for file in journal.survey.files(around.spans_s)
    ]
    calls = around.calls(*asked.shifted(around.offset_s))
    return _json({"calls": messages.described(journal.survey, calls), "files": files})


@api.get("/spectrogram")
def spectrogram(asked: Annotated[messages.Spectrogram, Query()], journal: Opened) -> Response:
    """A byte a pixel, from the top row down."""
    around = Surroundings(journal.survey, asked.file_id, asked.channel)
    size = asked.model_dump(include={"columns", "rows", "frame_s", "flatten"})
    shown = picture(around.run, asked.channel, asked.shifted(around.offset_s), (asked.low_hz, asked.high_hz), **size)
    pixels = ((shown.levels_db - _LEAST_DB) * _STEPS_A_DB).clip(0, 255).astype(np.uint8).T[::-1]
    edges = (shown.start_s - around.offset_s, shown.end_s - around.offset_s, shown.low_hz, shown.high_hz)
    headers = {"X-Picture": orjson.dumps([*shown.levels_db.shape, *edges, *shown.shades_db()]).decode()}
    return Response(pixels.tobytes(), headers=headers, media_type="application/octet-stream")


@api.get("/sound")
def sound(asked: Annotated[messages.Sound, Query()], journal: Opened) -> Response:
    around = Surroundings(journal.survey, asked.file_id, asked.channel)
    wav = playable(
        around.run, asked.channel, asked.shifted(around.offset_s), (asked.low_hz, asked.high_hz), asked.slowed
    )
    return Response(wav, media_type="audio/wav")


@api.post("/decide")
def decide(asked: messages.Decision, journal: Opened) -> Response:
    return _done(journal, editing.decide(journal, journal.as_seen(dict(asked.calls)), asked.review))


@api.post("/relabel")
def relabel(asked: messages.Relabelling, journal: Opened) -> Response:
    return _done(journal, editing.relabel(journal, journal.as_seen(dict(asked.calls)), asked.label))


@api.post("/note")
def note(asked: messages.Note, journal: Opened) -> Response:
    return _done(journal, editing.annotate(journal, journal.as_seen(dict(asked.calls)), asked.note))


@api.post("/box")
def box(asked: messages.Box, journal: Opened, request: Request) -> Response:
    editor, calls = _editing(journal, asked, request.app.state.models)
    span_s = asked.shifted(editor.around.offset_s)
    return _done(journal, editor.box(calls[0], span_s, (asked.low_hz, asked.high_hz), asked.trace))


@api.post("/clicks")
def clicks(asked: messages.Line, journal: Opened) -> Response:
    editor, calls = _editing(journal, asked)
    return _done(journal, editor.clicks(calls[0], np.add(asked.points, [editor.around.offset_s, 0])))


@api.post("/contour")
def contour(asked: messages.Line, journal: Opened) -> Response:
    editor, calls = _editing(journal, asked)
    return _done(journal, editor.contour(calls[0], np.add(asked.points, [editor.around.offset_s, 0])))


@api.post("/split")
def split(asked: messages.Split, journal: Opened) -> Response:
    editor, calls = _editing(journal, asked)
    return _done(journal, editor.split(calls[0], asked.time_s + editor.around.offset_s))


@api.post("/join")
def join(asked: messages.Shape, journal: Opened) -> Response:
    editor, calls = _editing(journal, asked)
    return _done(journal, editor.join(calls))


@api.post("/mark")
def mark(asked: messages.Marking, journal: Opened) -> Response:
    editor = editing.Editor(journal, Surroundings(journal.survey, asked.file_id, asked.channel))
    return _done(journal, editor.mark(asked.shifted(editor.around.offset_s), asked.complete))


@api.post("/undo")
def undo(asked: messages.Undoing, journal: Opened) -> Response:
    return _done(journal, journal.undo(asked.action_id, asked.undone))


def _editing(journal: Journal, asked: messages.Shape, models: Sequence[Path] = ()) -> tuple[editing.Editor, list[Call]]:
    around = Surroundings(journal.survey, asked.file_id, asked.channel)
    calls = [around.entered(call) for call in journal.as_seen(dict(asked.calls))]
    new = Call(0, asked.file_id, asked.channel, 0, label=asked.label)
    return editing.Editor(journal, around, models), calls or [new]


def _standing(survey: Survey, ids: Sequence[int]) -> dict[str, Any]:
    """Those calls as they are now; the ones that no longer exist are ``gone``."""
    found = calls_by_id(survey, ids)
    calls = [found[key] for key in ids if key in found and found[key].review != "joined"]
    return {"calls": messages.described(survey, calls), "gone": sorted(set(ids) - {call.id for call in calls})}


def _done(journal: Journal, done: Done) -> Response:
    return _json({"action_id": done.action_id, "kind": done.kind} | _standing(journal.survey, done.ids))


def _json(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content, default=np.ndarray.tolist), status, media_type="application/json")


def _constant(kind: type[Response], content: str | bytes, **options: Any) -> Callable[[], Any]:
    async def route() -> Response:
        return kind(content, **options)

    return route


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = ReviewError(f"{first['loc'][-1]}: {first['msg']}")
    if isinstance(error, ConflictError):
        return _json({"error": str(error), "stale": list(error.ids)}, 409)
    return _json({"error": str(error)}, 404 if isinstance(error, AudioError) else 400)
