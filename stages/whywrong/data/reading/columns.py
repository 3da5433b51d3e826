"""Which of a file's headings stands for which of our columns."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from whywrong.errors import InputError

Aliases = Mapping[str, Sequence[str]]
"""For each of our columns, tiers of other spellings, each a string of them with spaces between.

The first tier that a file has decides. Two headings from one tier are ambiguous.
"""
_REMARK = re.compile(r"\((?![A-Ja-j]\)|\d+\))[^()]*\)")
"""As in `Answer (A-D)`, but not `Option (A)`."""


def spelling(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


class ColumnChoices:
    """What the user says: pairs of our name and their heading. An empty heading means none.

    One object serves all of a command's files. A pair applies to each file that has its heading.
    """

    def __init__(self, given: Mapping[str, str | list[str]] | None = None) -> None:
        self.pairs = [
            (ours, heading)
            for ours, theirs in (given or {}).items()
            for heading in ([theirs] if isinstance(theirs, str) else theirs)
        ]
        self.used: set[tuple[str, str]] = set()

    @staticmethod
    def parse(options: Iterable[str]) -> dict[str, str | list[str]]:
        given: dict[str, list[str]] = {}
        for option in options:
            ours, equals, theirs = option.partition("=")
            if not equals:
                raise InputError(
                    f"--column {option} should be OURS=THEIRS, as in QuestionText=Stem"
                )
            given.setdefault(ours.strip(), []).append(theirs.strip())
        return {ours: theirs if len(theirs) > 1 else theirs[0] for ours, theirs in given.items()}

    def check_used(self) -> None:
        for ours, theirs in self.pairs:
            if (ours, theirs) not in self.used:
                raise InputError(
                    f"the column {ours}={theirs} applies to no file: {ours} should be one of "
                    f"whywrong's names for a column, and {theirs!r} a heading in your file"
                )


@dataclass
class Match:
    positions: dict[str, int] = field(default_factory=dict)
    guessed: set[str] = field(default_factory=set)
    chosen: set[tuple[str, str]] = field(default_factory=set)
    rivals: dict[str, list[str]] = field(default_factory=dict)
    """Our columns that several headings could be."""
    repeated: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Callable[[set[str], set[str]], Aliases] = lambda found, spellings: {}
    """From the columns that were found by name, and the spellings of all the other headings."""

    def match(self, headings: Sequence[str], choices: ColumnChoices) -> Match:
        """The user's choices come first, then our own names, and then other spellings."""
        known = {spelling(column): column for column in [*self.required, *self.optional]}
        free = {at: spelling(heading[:200]) for at, heading in enumerate(headings)}
        match, absent = Match(), set()
        for ours, theirs in choices.pairs:
            exact = [at for at in free if headings[at].strip() == theirs]
            places = exact or [at for at in free if free[at] == spelling(theirs) != ""]
            if (column := known.get(spelling(ours))) and (places or not theirs):
                match.chosen.add((ours, theirs))
                absent.add(column)
                if theirs:
                    match.positions[column] = places[0]
                    del free[places[0]]
        for at, spelled in list(free.items()):
            if (column := known.get(spelled)) and column not in absent:
                if match.positions.setdefault(column, at) != at:
                    match.repeated.append(column)
                del free[at]
        places_of: dict[str, list[int]] = {}
        for at in free:
            free[at] = spelling(_REMARK.sub("", headings[at][:200]).replace("#", "number"))
            places_of.setdefault(free[at], []).append(at)
        for column, tiers in self.aliases({*match.positions}, {*places_of}).items():
            for tier in [] if column in absent or column in match.positions else tiers:
                places = [at for name in tier.split() for at in places_of.get(name, [])]
                if len(places) > 1:
                    match.rivals[column] = [headings[at] for at in sorted(places)]
                elif places:
                    match.positions[column] = places_of.pop(free[places[0]])[0]
                    match.guessed.add(column)
                if places:
                    break
        return match
