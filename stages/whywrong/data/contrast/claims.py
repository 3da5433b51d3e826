"""Questions in which people make claims, and the answers say who is right."""

import re

_SPEAKER = re.compile(r"\b([A-Z][a-z]+) (?:says|thinks|writes|claims|believes|said|wrote)\b:?")
_ASKING = re.compile(r"\b(?:Who|Which of them)\b[^.?]*\??\s*$")
_NOBODY = re.compile(r"\b(?:neither|none|nobody|no one)\b", re.IGNORECASE)
_EVERYBODY = re.compile(r"\b(?:both|all)\b", re.IGNORECASE)
_LONGEST_ANSWER = 7
_LONGEST_CLAIM = 16
"""Both in words."""


def disputed_claims(question: str, correct: str, wrong: str) -> list[str]:
    """The claims that the pupil judged wrongly, as "Only Ann" says nothing by itself.

    >>> disputed_claims("Ann says 1 is prime. Bo says 2 is. Who is right?", "Only Bo", "Both")
    ['believes 1 is prime']
    """
    _, *pieces = _SPEAKER.split(_ASKING.sub("", question))
    claims = dict(zip(pieces[::2], pieces[1::2], strict=True))
    due, given = (_supported(answer, claims) for answer in (correct, wrong))
    if len(claims) < 2 or due is None or given is None:
        return []
    return [
        f"{verb} {' '.join(claim.split()[:_LONGEST_CLAIM]).strip(' .')}"
        for verb, names in (("believes", given - due), ("denies", due - given))
        for name, claim in claims.items()
        if name in names
    ]


def _supported(answer: str, claims: dict[str, str]) -> set[str] | None:
    words = re.findall(r"\w+", answer)
    if len(words) > _LONGEST_ANSWER:
        return None
    if _NOBODY.search(answer):
        return set()
    return set(claims) if _EVERYBODY.search(answer) else claims.keys() & words or None
