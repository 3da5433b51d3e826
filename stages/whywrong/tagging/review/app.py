"""The page's files, and the requests that its script makes."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import Field

from whywrong.data.reading.questions import Questions
from whywrong.errors import InputError
from whywrong.tagging.review.state import MAX_NAME_CHARACTERS, Edit, Filter, ReviewState, Stale
from whywrong.tagging.review.tagged_copy import tagged_copy
from whywrong.tagging.review.views import View, Views
from whywrong.tagging.serving.server import Body, new_app

_PAGE = Path(__file__).parent / "page"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Windows takes these from its registry, where they are often wrong."""


class Move(Body):
    filter: Filter
    after: int = Field(-1, ge=-1, lt=1 << 31)


class Edits(Body):
    edits: list[Edit]
    move: Move | None = None
    show: int | None = None
    """The reply holds the question that `move` leads to, or else this one. That saves a request."""


def page(state: ReviewState, path: Path, read: Callable[[], Questions], token: str) -> FastAPI:
    """`read` reads the questions in `path` afresh."""
    files = {f"/{file.name}": file for file in _PAGE.iterdir() if file.suffix in _TYPES}
    files["/"] = files.pop("/index.html")
    app, views = new_app(token, frozenset(files), schema=False), Views(state)

    def shown(number: int | None, **more: object) -> Response:
        question = None if number is None else views.question(number)
        return JSONResponse({"question": question, "progress": views.progress(), **more})

    def check(number: int | None) -> None:
        if number is not None and not 0 <= number < len(state.questions):
            raise HTTPException(404, f"there is no question {number}")

    async def static(request: Request) -> Response:
        file = files[request.url.path]
        return FileResponse(file, media_type=_TYPES[file.suffix])

    for route in files:
        app.get(route)(static)

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    async def refuse(request: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, Stale) else 422 if isinstance(error, InputError) else 503
        return JSONResponse({"detail": str(error)}, status)

    @app.get("/api/file")
    def about() -> View:
        return {
            "name": path.name,
            "labels": state.file.path.name,
            "fingerprint": sha256("".join(state.keys).encode()).hexdigest()[:16],
            "subjects": sorted({*state.subjects} - {""}),
        }

    @app.get("/api/progress")
    def progress() -> View:
        with state.current():
            return views.progress()

    @app.get("/api/questions/{number}")
    def question(number: int) -> Response:
        check(number)
        with state.current():
            return shown(number)

    @app.post("/api/next")
    def following(move: Move) -> Response:
        with state.current():
            return shown(state.following(move.filter, move.after))

    @app.post("/api/verdicts")
    def record(given: Edits) -> Response:
        check(given.show)
        with state.current():
            undo, move = [edit.model_dump() for edit in state.record(given.edits)], given.move
            return shown(
                state.following(move.filter, move.after) if move else given.show, undo=undo
            )

    @app.post("/api/first-guesses")
    def first_guesses(chosen: Filter) -> Response:
        with state.current():
            guesses = [[key, *guess] for key, guess in state.first_guesses(chosen).items()]
            return JSONResponse({"guesses": guesses, "progress": views.progress()})

    @app.get("/api/bank")
    def search(text: Annotated[str, Query(pattern=r"\S", max_length=MAX_NAME_CHARACTERS)]) -> View:
        by_meaning = views.by_meaning(text)
        with state.current():
            return views.search(text, by_meaning)

    @app.post("/api/retry")
    def retry() -> View:
        state.ranking.retry()
        return {}

    @app.get("/api/export")
    def export() -> Response:
        questions = read()
        with state.current():
            name, content = tagged_copy(path, questions, state.labels)
        disposition = {
            "Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"
        }
        return Response(content, media_type="application/octet-stream", headers=disposition)

    return app
