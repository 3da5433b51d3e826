"""`whywrong serve`: the JSON API."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

from whywrong.data import schema
from whywrong.errors import InputError
from whywrong.tagging.diagnoser import Diagnoser
from whywrong.tagging.inputs import BadField, check_differs, single_answer
from whywrong.tagging.results import TOP, Result
from whywrong.tagging.serving.batching import Batcher
from whywrong.tagging.serving.server import Body, new_app

MAX_ANSWERS = 1000
MAX_TOP = 100
_LOCAL_BATCH = 64  # A long list goes in parts of this size, so that other clients get their turn.


class WrongAnswer(Body):
    question: str
    correct: str
    """The correct answer."""
    wrong: str
    """The wrong answer."""
    subject: str = ""
    skill: str = Field("", alias="construct")  # pydantic's models have a method of that name.
    """The skill that the question tests."""
    rationale: str = ""
    """An account of the error."""
    top: int = Field(TOP, ge=1, le=MAX_TOP)
    """How many diagnoses to give."""


class Health(BaseModel):
    status: str
    misconceptions: int
    confirmed: int


def api(diagnoser: Diagnoser, token: str, precision: float) -> FastAPI:
    def work(items: list[tuple[schema.Row, int]]) -> list[Result]:
        rows = schema.distractors(row | {"id": str(at)} for at, (row, _) in enumerate(items))
        found = diagnoser.results(rows, max(top for _, top in items), precision)
        for result, (_, top) in zip(found, items, strict=True):
            del result.diagnoses[top:]
        return found

    async def ranked(items: list[tuple[schema.Row, int]]) -> list[Result]:
        found: list[Result] = []
        for at in range(0, len(items), batcher.size):
            try:
                found += await asyncio.wrap_future(batcher.submit(items[at : at + batcher.size]))
            except InputError as error:  # The input was checked, so it is the strong model's.
                raise HTTPException(502, str(error)) from None
        return found

    app = new_app(token)
    batcher = Batcher(work, MAX_ANSWERS if diagnoser.asks else _LOCAL_BATCH)

    @app.get("/health")
    async def health() -> Health:
        """It answers once the model is loaded."""
        counts = {
            "misconceptions": len(diagnoser.bank),
            "confirmed": len(diagnoser.labels.confirmed),
        }
        return Health(status="ok", **counts)

    @app.post("/diagnose")
    async def diagnose(answer: WrongAnswer) -> Result:
        """The likeliest misconceptions behind one wrong answer."""
        return (await ranked([await run_in_threadpool(_item, answer, None)]))[0]

    @app.post("/tag")
    async def tag(
        answers: Annotated[list[WrongAnswer], Field(max_length=MAX_ANSWERS)],
    ) -> list[Result]:
        """The same for each wrong answer of a list, in its order."""
        return await ranked(await run_in_threadpool(list, map(_item, answers, range(len(answers)))))

    return app


def _item(answer: WrongAnswer, position: int | None) -> tuple[schema.Row, int]:
    """In a list, as in a file, a wrong answer that is the correct one gets a note and no error."""
    try:
        row = single_answer(**answer.model_dump(by_alias=True, exclude={"top"}))
        if position is None:
            check_differs(row)
    except BadField as error:
        place = ["body", *[position] * (position is not None), error.field]
        raise RequestValidationError(
            [{"loc": place, "msg": str(error), "type": "value_error"}]
        ) from None
    return row, answer.top
