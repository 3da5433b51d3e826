"""The form of the model's reply, and what is kept of it for each wrong answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from whywrong.llm.schemas import Schema

_LONGEST_TEXT = 300
_NOTHING = re.compile(r"\W*(none|null|n/?a|no)?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Opinion:
    """What the model said of one wrong answer."""

    error: str
    chances: Mapping[str, float]
    """By name, best first. They add up to 1 at most."""
    proposal: str
    """A name for a misconception that it was not shown, if none of those fits."""


class _Pick(BaseModel):
    id: int
    chance: float = Field(ge=0, le=100)


class _Entry(BaseModel):
    error: str
    picks: list[_Pick]
    new: str | None = None


def _object(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_PICKS = {"type": "array", "items": _object(id=_NUMBER, chance=_NUMBER)}
SCHEMA = _object(
    answers={"type": "array", "items": _object(key=_TEXT, error=_TEXT, picks=_PICKS, new=_TEXT)}
)
"""The same in every request, since a provider's cache begins with the schema."""


def strict_schema(keys: Sequence[str], candidates: int) -> Schema:
    """For a last attempt: under it, even a small model cannot skip, repeat or invent an id."""
    pick = _object(
        id=_NUMBER | {"minimum": 1, "maximum": candidates},
        chance=_NUMBER | {"minimum": 1, "maximum": 100},
    )
    picks = {"type": "array", "items": pick, "minItems": 1, "maxItems": 1}
    text = _TEXT | {"maxLength": 100}
    entry = _object(error=text, picks=picks, new=text)
    return _object(answers=_object(**dict.fromkeys(keys, entry)))


def opinion(given: list[Any], names: Sequence[str]) -> Opinion | None:
    """None unless there is one whole entry, whose ids are among those shown and all differ."""
    try:
        (raw,) = given
        entry = _Entry.model_validate(raw)
    except ValueError:
        return None
    ids, proposal = [pick.id for pick in entry.picks], _tidy(entry.new or "")
    proposal = "" if _NOTHING.fullmatch(proposal) else proposal
    sound = len(set(ids)) == len(ids) and all(1 <= key <= len(names) for key in ids)
    if not sound or not (ids or proposal):
        return None
    chances = [pick.chance for pick in entry.picks]
    as_shares = any(0 < chance < 1 for chance in chances) and sum(chances) < 1.05
    whole = max(sum(chances), 1 if as_shares else 100)
    picks = sorted(entry.picks, key=lambda pick: -pick.chance)
    return Opinion(
        _tidy(entry.error), {names[pick.id - 1]: pick.chance / whole for pick in picks}, proposal
    )


def _tidy(text: str) -> str:
    """An unescaped \\frac or \\times is valid JSON, and reads as a control character."""
    for control, letter in {"\f": "f", "\t": "t", "\b": "b", "\r": "r"}.items():
        text = re.sub(f"{control}(?=[a-z]{{2}})", rf"\\{letter}", text)
    return " ".join(re.sub(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())[:_LONGEST_TEXT]
