"""A record's wrong answers, in each of the ways that a file can lay them out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from whywrong.data.reading import layouts
from whywrong.data.reading.columns import spelling
from whywrong.data.reading.options import (
    MEANINGS,
    READINGS,
    plausible_readings,
    split_list,
    without_labels,
)
from whywrong.data.reading.quizzes import LETTERS
from whywrong.data.reading.tables import Record, Table
from whywrong.data.schema import Row
from whywrong.errors import InputError


class Answers(ABC):
    columns: list[str]
    """Those that this layout reads. The rest are the user's own."""
    label_columns: list[str]
    """Those that it needs in order to hold labels."""

    def __init__(self, table: Table) -> None:
        self.table = table

    @abstractmethod
    def read(self, record: Record, earlier: dict[str, Record]) -> Iterator[Row]:
        """`earlier` holds the records of the same question's other wrong answers, by option.

        Each answer also has the `column` in which its label is, or would be.
        """

    def _correct_text(self) -> str:
        """The column of the right answer, where there are no options for a key to name."""
        match = self.table.match
        other = "CorrectAnswer" in {*match.positions, *match.rivals}
        column = (
            "CorrectAnswer"
            if other and not self.table.has("CorrectAnswerText")
            else "CorrectAnswerText"
        )
        self.table.require(column)
        keys = [record[column] for record in self.table.records]
        if column == "CorrectAnswer" and len(keys) > 2 and {*keys} <= {*LETTERS}:
            heading = self.table.heading(column)
            raise self.table.header.error(
                f"{heading!r} holds letters, but there are no options for them to name. If the "
                f"letters are the answers, give --column CorrectAnswerText={heading!r}"
            )
        return column

    def _listed(self, record: Record, column: str) -> tuple[list[str], list[int]]:
        return split_list(record, record.at(self.table.match.positions[column]))

    def _up_to_the_last(self, columns: list[str], least: int) -> list[str]:
        present = {*self.table.match.positions, *self.table.match.rivals}
        count = max([least, *(at + 1 for at, column in enumerate(columns) if column in present)])
        self.table.require(*columns[:count])
        return columns[:count]


def answers_of(table: Table, need_labels: bool) -> Answers:
    present = {*table.match.positions, *table.match.rivals}
    named = {*table.match.positions} - table.match.guessed
    kinds: dict[type, list[str]] = {
        OneToARow: ["WrongAnswerText"],
        Options: [*layouts.OPTIONS, "Options"],
        Distractors: [*layouts.DISTRACTORS, "WrongAnswers"],
    }
    # Our own names decide first. Among guesses, a pupil's answer beside options is not the layout.
    for found, order in ((named, kinds), (present, (Options, Distractors, OneToARow))):
        for kind in order:
            if found & {*kinds[kind]}:
                layout: Answers = kind(table)
                table.require(*layout.label_columns * need_labels)
                return layout
    raise table.lacks(
        "of wrong answers: AnswerAText and so on, Options, WrongAnswer1Text or WrongAnswerText",
        "AnswerAText",
    )


class OneToARow(Answers):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        table.require("WrongAnswerText")
        self.label_columns = ["MisconceptionId"]
        self._correct = self._correct_text()
        # Under other tools' headings, a rationale is usually the worked correct solution.
        ours = spelling(table.heading("WrongAnswerText")) == "wronganswertext"
        chosen = {spelling(column) for column, _ in table.match.chosen}
        self._accounts = [name for name in layouts.RATIONALES if ours or spelling(name) in chosen]
        self.columns = [self._correct, *layouts.LONG, *self._accounts]

    def read(self, record: Record, earlier: dict[str, Record]) -> Iterator[Row]:
        first = next(iter(earlier.values()), record)
        if first["QuestionText"] != record["QuestionText"]:
            cause = f"names another question in row {first.number}"
            raise record.error(f"duplicate QuestionId {record.id('QuestionId')}, which {cause}")
        option = record["Option"].upper() or str(len(earlier) + 1)
        if option in earlier:
            cause = f"first used in row {earlier[option].number}"
            raise record.error(f"duplicate Option {option}, {cause}")
        yield {
            "option": option,
            "correct": record.filled(self._correct),
            "wrong": record.filled("WrongAnswerText"),
            "label": record.id("MisconceptionId"),
            "column": "MisconceptionId",
            **{column.lower(): record[column] for column in self._accounts},
        }


class Distractors(Answers):
    """The right answer, and the wrong ones in numbered columns or in one list."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._correct = self._correct_text()
        listed = table.has("WrongAnswers") and not table.has(layouts.DISTRACTORS[0])
        self._wrong = [] if listed else self._up_to_the_last(layouts.DISTRACTORS, 1)
        self._labels = layouts.LABELS_BY_NUMBER[1:]
        self.label_columns = self._labels[: max(len(self._wrong), 1)]
        self.columns = [self._correct, *(self._wrong or ["WrongAnswers"]), *self._labels]

    def read(self, record: Record, earlier: dict[str, Record]) -> Iterator[Row]:
        _refuse_repeat(record, earlier)
        wrong = [record[name] for name in self._wrong] or self._listed(record, "WrongAnswers")[0]
        if not any(wrong):
            raise record.error("there is no wrong answer")
        for number, text in enumerate(wrong, 1):
            label = record.id(column := f"Misconception{number}Id")
            if text:
                texts = {"correct": record.filled(self._correct), "wrong": text}
                yield texts | {"option": str(number), "label": label, "column": column}
            elif label:
                raise record.error(f"{column} is {label}, but its answer is empty")


class Options(Answers):
    """All the options, in columns or in one list, and a key that names the right one."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        listed = table.has("Options") and not table.has(layouts.OPTIONS[0])
        self._options = [] if listed else self._up_to_the_last(layouts.OPTIONS, 2)
        first = spelling(table.heading(self._options[0])) if self._options else ""
        self._as_written = first == "answeratext"
        self._first_number = next((int(digit) for digit in re.findall("[01]", first)), None)
        numbered = layouts.LABELS_BY_NUMBER[self._first_number != 0 :]
        by_letter = any(map(table.has, layouts.LABELS_BY_LETTER)) or not any(
            map(table.has, numbered)
        )
        self._labels = layouts.LABELS_BY_LETTER if by_letter else numbered[: len(LETTERS)]
        if self._options and by_letter:
            last = max((at for at, name in enumerate(self._labels) if table.has(name)), default=0)
            table.require(*layouts.OPTIONS[: last + 1])
        self.label_columns = self._labels[: max(len(self._options), 2)]
        self._key = self._key_column(listed)
        self._readings = self._decide() if self._key else []
        self.columns = [self._key, *(self._options or ["Options"]), *self._labels]

    def read(self, record: Record, earlier: dict[str, Record]) -> Iterator[Row]:
        _refuse_repeat(record, earlier)
        options, marked = self._options_of(record)
        if len(options) > len(LETTERS):
            raise record.error(f"there are more than the limit of {len(LETTERS)} options")
        if self._key:
            key = record.filled(self._key)
            found = (READINGS[name](key, options) for name in self._readings)
            marked = [at for at in found if at is not None][:1]
            if not marked:
                given = ", ".join(x for x, text in zip(LETTERS, options, strict=False) if text)
                cause = f"but the answers given are {given or 'none'}"
                raise record.error(f"CorrectAnswer is {key[:60]!r}, {cause}")
        elif len(marked) != 1:
            raise record.error(f"{len(marked)} options are marked as correct, and one should be")
        if sum(map(bool, options)) < 2:
            raise record.error("there is no wrong answer")
        (right,), options = marked, options + [""] * (len(LETTERS) - len(options))
        for at, (letter, text, column) in enumerate(
            zip(LETTERS, options, self._labels, strict=True)
        ):
            if (label := record.id(column)) and (at == right or not text):
                cause = "is the correct one" if at == right else "is empty"
                raise record.error(f"{column} is {label}, but answer {letter} {cause}")
            if at != right and text:
                texts = {"correct": options[right], "wrong": text}
                yield texts | {"option": letter, "label": label, "column": column}

    def _options_of(self, record: Record) -> tuple[list[str], list[int]]:
        if self._options:
            options, marked = [record[column] for column in self._options], list[int]()
        else:
            options, marked = self._listed(record, "Options")
        if not self._as_written:
            options, numbered = without_labels(options)
            if numbered and self._first_number is None:
                self._first_number = 1
        return options, marked

    def _key_column(self, listed: bool) -> str:
        match = self.table.match
        chosen = {spelling(column) for column, _ in match.chosen}
        present = [column for column in ("CorrectAnswer", *READINGS) if self.table.has(column)]
        present.sort(key=lambda column: (spelling(column) not in chosen, column in match.guessed))
        marked = listed and any("correct" in each["Options"].lower() for each in self.table.records)
        if not present and (not marked or "CorrectAnswer" in match.rivals):
            self.table.require("CorrectAnswer")
        return present[0] if present else ""

    def _decide(self) -> list[str]:
        """How the keys are meant, from the whole file. Letters and answers may be mixed."""
        if self._key in READINGS:
            return [self._key]
        keys = []
        for record in self.table.records:
            try:
                keys.append((record[self._key], self._options_of(record)[0]))
            except InputError:  # It is reported when its turn comes.
                continue
        by_letter = READINGS["CorrectAnswerLetter"]
        if self._as_written and all(by_letter(*each) is not None for each in keys):
            return ["CorrectAnswerLetter"]
        # Where the options are numbered, the keys count as they do.
        other = "" if self._first_number is None else f"CorrectAnswerFrom{1 - self._first_number}"
        best = plausible_readings(keys, [name for name in READINGS if name != other])
        if best[0] == "CorrectAnswerLetter" and (len(best) == 1 or self._as_written):
            return [best[0], "CorrectAnswerText"]
        if len(best) > 1:
            heading = self.table.heading(self._key)
            ways = (f"--column {name}={heading!r} for {MEANINGS[name]}" for name in best)
            raise self.table.header.error(
                f"the keys under {heading!r} can be read in more than one way. Give "
                f"{', or '.join(ways)}. In a project, put it under data.columns in params.yaml"
            )
        return [best[0], "CorrectAnswerLetter"]


def _refuse_repeat(record: Record, earlier: dict[str, Record]) -> None:
    if first := next(iter(earlier.values()), None):
        raise record.error(
            f"duplicate QuestionId {record.id('QuestionId')}, first used in row {first.number}"
        )
