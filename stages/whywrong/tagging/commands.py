"""The commands that tag. Each imports what it needs, so that `--help` is instant."""

import json
import os
import sys
import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from whywrong.errors import InputError

if TYPE_CHECKING:
    from whywrong.data.reading.columns import ColumnChoices
    from whywrong.tagging.diagnoser import Diagnoser
    from whywrong.tagging.llm import Llm

Model = Annotated[Path | None, Option(metavar="DIR", help="A model folder, such as models/final.")]
Bank = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Misconceptions to rank instead of the model's own. Enough without --model.",
    ),
]
Column = Annotated[
    list[str] | None,
    Option(metavar="OURS=THEIRS", help="Your heading for one of our columns. May be repeated."),
]
LlmName = Annotated[
    str | None,
    Option("--llm", metavar="NAME", help="A strong model to rank with. Your questions go to it."),
]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="Its server. [default: $OPENAI_BASE_URL, or OpenAI]")
]
KeyEnv = Annotated[
    str | None,
    Option(metavar="VARIABLE", help="Holds its key. [default: OPENAI_API_KEY, unless --base-url]"),
]
Context = Annotated[
    int | None, Option(metavar="TOKENS", help="How many it can hold. [default: 128000]")
]
Reasoning = Annotated[
    Literal["none", "minimal", "low", "medium", "high"] | None,
    Option(help="How long it may think. [default: the server's choice]"),
]
Questions = Annotated[
    Path, Argument(help="CSV, TSV, xlsx, JSON, Parquet, Moodle XML, GIFT or QTI.")
]
Rationales = Annotated[
    Path | None, Option(metavar="FILE", help="Laid out as teacher/rationales.csv.")
]
Labels = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="Confirmed labels: a reviewed sheet, the page's file or labelled questions. "
        "May be repeated.",
    ),
]
Precision = Annotated[
    float, Option(metavar="P", help="How often the rows that need no review must be right.")
]
Host = Annotated[
    str, Option(metavar="ADDRESS", help="Any but a loopback address needs $WHYWRONG_TOKEN.")
]
Port = Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")]


def tag(
    questions: Questions,
    output: Annotated[
        Path | None,
        Option(metavar="FILE", help="A review sheet as .xlsx or .csv, or .jsonl for a program."),
    ] = None,
    model: Model = None,
    format: Annotated[
        Literal["review", "submission"], Option(help="A sheet for people, or Kaggle's format.")
    ] = "review",
    bank: Bank = None,
    labels: Labels = None,
    rationales: Rationales = None,
    column: Column = None,
    force: Annotated[
        bool, Option("--force", help="Replace the output even if it was edited.")
    ] = False,
    precision: Precision = 0.9,
    top: Annotated[int, Option(min=1, help="Diagnoses in each line of a .jsonl output.")] = 5,
    llm: LlmName = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    context: Context = None,
    reasoning: Reasoning = None,
    max_tokens: Annotated[
        int | None, Option(min=0, metavar="N", help="Stop before spending more than this.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the requests and tokens needed, and stop.")
    ] = False,
    batch: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Exchange batch files here. Exits with 75 until all are answered."
        ),
    ] = None,
    submit: Annotated[
        bool, Option("--submit", help="Upload the batch files, and collect their replies.")
    ] = False,
) -> None:
    """Rank the misconceptions for every wrong answer in a file."""
    from whywrong.tagging.inputs import read_answers
    from whywrong.tagging.outputs import replacing
    from whywrong.tagging.results import results
    from whywrong.tagging.review_sheet import review_sheet, verdict_choices
    from whywrong.tagging.sheets import SUFFIXES, write_json_lines, write_sheet, write_submission

    _check_share(precision)
    server = {"base_url": base_url, "key_env": key_env, "context": context, "reasoning": reasoning}
    strong = _llm(llm, **server, max_tokens=max_tokens, batch=batch, submit=submit)
    choices = _choices(column)
    if dry_run:
        rows = read_answers(questions, rationales, choices).rows
        estimate = _open(model, bank, labels, choices, strong).estimate_for(rows)
        print(f"{llm}: {estimate}" if llm else "Without --llm, nothing is sent.")
        return
    if output is None:
        raise InputError("give --output, a .csv, .xlsx or .jsonl file to write the tags to")
    suffixes = SUFFIXES if format == "review" else (".csv",)
    if output.suffix.lower() not in suffixes:
        raise InputError(f"--output should end in {' or '.join(suffixes)} for the {format} format")
    if _is_among(output, questions, bank, rationales, *labels or []):
        raise InputError(f"--output would overwrite the input {output}")
    with replacing(output, force) as draft:
        read = read_answers(questions, rationales, choices)
        diagnoser, rows = _open(model, bank, labels, choices, strong), read.rows
        diagnoser.labels.report_strays(rows)
        tags, ranked = diagnoser.tags(rows), diagnoser.bank
        if format == "submission":
            write_submission(draft, rows, tags.rankings)
        elif output.suffix.lower() == ".jsonl":
            found = results(rows, tags, ranked, diagnoser.labels.names, top, precision)
            write_json_lines(draft, rows, found)
        else:
            examples = diagnoser.labels.examples(diagnoser.examples)
            sheet = review_sheet(rows, tags, ranked, examples, precision, read.own_columns)
            write_sheet(draft, sheet, verdict_choices(tags, ranked), ranked)
    known = f", {tags.confirmed.sum():,} of them confirmed" if labels else ""
    print(f"Wrote {len(rows):,} wrong answers to {output}{known}")


def diagnose(
    question: Annotated[str, Option()],
    correct: Annotated[str, Option(help="The correct answer.")],
    wrong: Annotated[str, Option(help="The wrong answer.")],
    model: Model = None,
    bank: Bank = None,
    labels: Labels = None,
    subject: str = "",
    construct: Annotated[str, Option(help="The skill that the question tests.")] = "",
    rationale: Annotated[str, Option(help="An account of the error.")] = "",
    top: Annotated[int, Option(min=1, help="How many to print.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print what `serve` would answer.")] = False,
    column: Column = None,
    llm: LlmName = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    context: Context = None,
    reasoning: Reasoning = None,
) -> None:
    """Print the likeliest misconceptions behind one wrong answer."""
    from whywrong.tagging.inputs import check_differs, single_answer

    check_differs(row := single_answer(question, correct, wrong, subject, construct, rationale))
    strong = _llm(llm, base_url=base_url, key_env=key_env, context=context, reasoning=reasoning)
    found = _open(model, bank, labels, _choices(column), strong).result(row, top)
    if as_json:
        print(json.dumps(found.model_dump()))
        return
    for guess in found.diagnoses:
        chance = "Confirmed" if found.confirmed else f"{guess.probability:6.1%}"
        print(f"{chance}  {guess.name}  [{guess.id}]")
    if found.account:
        print(f"\nAccount: {found.account}")
    if found.proposal:
        print(f"Nothing in the bank may fit. Proposal: {found.proposal}")


def review(
    questions: Questions,
    labels: Annotated[
        list[Path],
        Option(
            metavar="FILE",
            help="A .csv file for your verdicts, which is created or extended. Any further "
            "--labels are only read.",
        ),
    ],
    model: Model = None,
    bank: Bank = None,
    rationales: Rationales = None,
    column: Column = None,
    host: Host = "127.0.0.1",
    port: Port = 8750,
    browser: Annotated[bool, Option(help="From a terminal, open the page.")] = True,
    llm: LlmName = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    context: Context = None,
    reasoning: Reasoning = None,
) -> None:
    """Confirm or correct the tags on a local page, which learns from each verdict."""
    import psutil

    # Before torch and numpy read it. Ranking in the background leaves a core to the browser.
    os.environ.setdefault("OMP_NUM_THREADS", str(max((psutil.cpu_count(False) or 1) - 1, 1)))
    from whywrong.tagging.inputs import read_answers
    from whywrong.tagging.review.app import page
    from whywrong.tagging.review.label_file import prepare
    from whywrong.tagging.review.state import ReviewState
    from whywrong.tagging.serving.server import Listener

    def announce(url: str) -> None:
        print(f"Review at {url}\nVerdicts go to {labels[0]}. Ctrl-C stops.", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    strong = _llm(llm, base_url=base_url, key_env=key_env, context=context, reasoning=reasoning)
    choices = _choices(column)
    if _is_among(labels[0], questions, bank, rationales, *labels[1:]):
        raise InputError(f"the page writes to {labels[0]}, so it cannot also be an input")
    with Listener(host, port) as listener:
        read = read_answers(questions, rationales, choices)
        prepare(labels[0])
        state = ReviewState(_open(model, bank, labels, choices, strong), read, labels[0])
        state.labels.report_strays(read.rows)
        app = page(
            state, questions, partial(read_answers, questions, None, choices), listener.token
        )
        with state.running():
            listener.serve(app, announce)


def serve(
    model: Model = None,
    bank: Bank = None,
    labels: Labels = None,
    column: Column = None,
    precision: Precision = 0.9,
    host: Host = "127.0.0.1",
    port: Port = 8751,
    llm: LlmName = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    context: Context = None,
    reasoning: Reasoning = None,
) -> None:
    """Answer /diagnose and /tag as a JSON API, with the model loaded once."""
    from whywrong.tagging.serving.api import api
    from whywrong.tagging.serving.server import Listener

    _check_share(precision)
    strong = _llm(llm, base_url=base_url, key_env=key_env, context=context, reasoning=reasoning)
    with Listener(host, port) as listener:
        app = api(_open(model, bank, labels, _choices(column), strong), listener.token, precision)
        listener.serve(app, lambda url: print(f"Serving at {url}", flush=True))


def _check_share(precision: float) -> None:
    if not 0 < precision <= 1:
        raise InputError(f"--precision is {precision:g}, but should be a share such as 0.9")


def _is_among(written: Path, *inputs: Path | None) -> bool:
    return written.exists() and any(
        each and each.exists() and each.samefile(written) for each in inputs
    )


def _choices(column: list[str] | None) -> "ColumnChoices":
    from whywrong.data.reading.columns import ColumnChoices

    return ColumnChoices(ColumnChoices.parse(column or []))


def _llm(name: str | None, **options: Any) -> "Llm | None":
    from whywrong.tagging.llm import Llm

    if name is not None:
        return Llm(name, **options)
    for key, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{key.replace('_', '-')} needs --llm")
    return None


def _open(
    model: Path | None,
    bank: Path | None,
    labels: list[Path] | None,
    choices: "ColumnChoices",
    llm: "Llm | None",
) -> "Diagnoser":
    from whywrong.tagging.diagnoser import Diagnoser

    if model:
        diagnoser = Diagnoser.load(model, bank, choices, llm, labels or None)
    elif bank:
        diagnoser = Diagnoser.untrained(bank, choices, llm, labels or None)
    else:
        raise InputError("give --model, or --bank to rank with no training")
    choices.check_used()
    return diagnoser
