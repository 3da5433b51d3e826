"""The `whywrong` command. Each command imports what it needs, so that `--help` is instant."""

import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from whywrong.errors import InputError, run

if TYPE_CHECKING:
    from whywrong.data.reading.columns import ColumnChoices
    from whywrong.tagging.diagnoser import Diagnoser
    from whywrong.tagging.llm import Llm

app = typer.Typer(
    help="Rank the misconceptions that explain a wrong answer to a maths question.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_PRESETS = "demo, cpu, hosted, gpu, first-place, second-place or fourth-place."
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


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    data: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Holds train.csv and misconception_mapping.csv. [default: the sample]",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help=f"{_PRESETS} [default: cpu with --data, and demo without]"),
    ] = None,
    column: Column = None,
) -> None:
    """Create a git and DVC project, ready for `dvc repro`."""
    from whywrong.data.reading.columns import ColumnChoices
    from whywrong.project.creation import create

    preset = preset or ("cpu" if data else "demo")
    create(folder, data, preset, ColumnChoices.parse(column or []))
    print(f"Created {folder} with the {preset} preset. Run `dvc repro` in it.")


@app.command()
def preset(name: Annotated[str, Argument(help=_PRESETS)]) -> None:
    """Rewrite params.yaml as a preset, for the same data."""
    _use_the_projects_library()
    from whywrong.project.creation import switch_preset

    backup = switch_preset(name)
    print(
        f"params.yaml now holds the {name} preset."
        + (f" Your edits are in {backup}." if backup else "")
    )


@app.command()
def upgrade(
    base: Annotated[
        str | None,
        Option(
            metavar="COMMIT",
            help="One from before your edits to the code. Needed only if history was rewritten.",
        ),
    ] = None,
) -> None:
    """Bring this project's code and graph up to the installed version."""
    from whywrong.project import upgrading

    done = upgrading.upgrade(base)
    for script, modules in done.broken_imports.items():
        print(f"{script} imports {', '.join(modules)}, which moved; see the changelog.")
    if done.conflicts:
        raise InputError(
            "the upgrade is applied, but it overlaps your edits in these files:\n"
            + "".join(f"  {name}\n" for name in done.conflicts)
            + "Your lines are still in them. Settle each, `git add` it, and commit. "
            "Or undo the upgrade with `git reset --hard`."
        )
    if not done.changed:
        print("This project is up to date.")
        return
    print(
        f"Upgraded {len(done.changed)} files. Read the change with `git diff --cached`, commit it, "
        "and run `dvc repro`. `git reset --hard` undoes it."
    )


@app.command()
def scores() -> None:
    """Print the last run's scores, step by step, as a Markdown table."""
    from whywrong.evaluation.tables import markdown_table
    from whywrong.files import read_json

    if not Path("metrics/steps.json").is_file():
        raise InputError("there is no metrics/steps.json here; run `dvc repro` first")
    summary = read_json("metrics/summary.json")
    titles = {
        "map25": "MAP@25", "map25_seen": "Seen", "map25_unseen": "Unseen", "recall25": "Recall@25",
        "weight": "Weight", "map25_alone": "Alone", "map25_no_rationale": "No rationale",
    }  # fmt: skip
    lines = [["Step", *titles.values()]]
    for name, step in read_json("metrics/steps.json").items():
        values = map(step.get, titles)
        lines.append([name, *(f"{v:.3f}" if isinstance(v, float) else v or "" for v in values)])
    print(f"{summary['rows']} wrong answers from the {summary['split']} split\n")
    print(markdown_table(lines), end="")


@app.command()
def ablate(
    only: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Experiments to run. [default: all]")
    ] = None,
    plan: Annotated[Path, Option(metavar="FILE", help="The experiments.")] = Path("ablations.yaml"),
    all_folds: Annotated[bool, Option("--all-folds", help="Not only split.fold.")] = False,
    output: Annotated[Path, Option(metavar="FILE", help="A .md file.")] = Path("ablations.md"),
) -> None:
    """Run named experiments through `dvc exp run`, and compare them in a Markdown table."""
    _use_the_projects_library()
    from whywrong.evaluation.leaderboard import leaderboard
    from whywrong.files import write_text
    from whywrong.project.ablations import run_plan

    if output.suffix != ".md":
        raise InputError("--output should end in .md")
    table = leaderboard(run_plan(plan, only or [], all_folds))
    print(table, end="")
    write_text(output, table)


@app.command()
def tag(
    questions: Annotated[
        Path, Argument(help="CSV, TSV, xlsx, JSON, Parquet, Moodle XML, GIFT or QTI.")
    ],
    output: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv file, or .xlsx for a review sheet.")
    ] = None,
    model: Model = None,
    format: Annotated[
        Literal["review", "submission"], Option(help="A sheet for people, or Kaggle's format.")
    ] = "review",
    bank: Bank = None,
    rationales: Annotated[
        Path | None, Option(metavar="FILE", help="Laid out as teacher/rationales.csv.")
    ] = None,
    column: Column = None,
    force: Annotated[
        bool, Option("--force", help="Replace the output even if it was edited.")
    ] = False,
    precision: Annotated[
        float, Option(metavar="P", help="How often the rows that need no review must be right.")
    ] = 0.9,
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
    from whywrong.data.reading.columns import ColumnChoices
    from whywrong.tagging.inputs import read_answers
    from whywrong.tagging.outputs import replacing
    from whywrong.tagging.review import review_sheet
    from whywrong.tagging.sheets import SUFFIXES, write_sheet, write_submission

    if not 0 < precision <= 1:
        raise InputError(f"--precision is {precision:g}, but should be a share such as 0.9")
    server = {"base_url": base_url, "key_env": key_env, "context": context, "reasoning": reasoning}
    strong = _llm(llm, **server, max_tokens=max_tokens, batch=batch, submit=submit)
    choices = ColumnChoices(ColumnChoices.parse(column or []))
    if dry_run:
        rows = read_answers(questions, rationales, choices).rows
        estimate = _open(model, bank, choices, strong).estimate_for(rows)
        print(f"{llm}: {estimate}" if llm else "Without --llm, nothing is sent.")
        return
    if output is None:
        raise InputError("give --output, a .csv or .xlsx file to write the tags to")
    suffixes = SUFFIXES if format == "review" else (".csv",)
    if output.suffix.lower() not in suffixes:
        raise InputError(f"--output should end in {' or '.join(suffixes)} for the {format} format")
    if output.exists() and any(
        output.samefile(given)
        for given in (questions, bank, rationales)
        if given and given.exists()
    ):
        raise InputError(f"--output would overwrite the input {output}")
    with replacing(output, force) as draft:
        read = read_answers(questions, rationales, choices)
        diagnoser, rows = _open(model, bank, choices, strong), read.rows
        tags = diagnoser.tags(rows)
        if format == "submission":
            write_submission(draft, rows, tags.rankings)
        else:
            known = diagnoser.bank, diagnoser.examples
            write_sheet(draft, review_sheet(rows, tags, *known, precision, read.own_columns))
    print(f"Wrote {len(rows):,} wrong answers to {output}")


@app.command()
def diagnose(
    question: Annotated[str, Option()],
    correct: Annotated[str, Option(help="The correct answer.")],
    wrong: Annotated[str, Option(help="The wrong answer.")],
    model: Model = None,
    bank: Bank = None,
    subject: str = "",
    construct: Annotated[str, Option(help="The skill that the question tests.")] = "",
    rationale: Annotated[str, Option(help="An account of the error.")] = "",
    top: Annotated[int, Option(min=1, help="How many to print.")] = 5,
    column: Column = None,
    llm: LlmName = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    context: Context = None,
    reasoning: Reasoning = None,
) -> None:
    """Print the likeliest misconceptions behind one wrong answer."""
    from whywrong.data.reading.columns import ColumnChoices

    strong = _llm(llm, base_url=base_url, key_env=key_env, context=context, reasoning=reasoning)
    found = _open(model, bank, ColumnChoices(ColumnChoices.parse(column or [])), strong).diagnose(
        question, correct, wrong, subject=subject, construct=construct, rationale=rationale, top=top
    )
    for diagnosis in found:
        print(f"{diagnosis.probability:6.1%}  {diagnosis.name}  [{diagnosis.id}]")
    if found[0].account:
        print(f"\nAccount: {found[0].account}")
    if found[0].proposal:
        print(f"Nothing in the bank may fit. Proposal: {found[0].proposal}")


def _use_the_projects_library() -> None:
    """A project's own copy knows its params, with any kind of reranker that was added to it."""
    own = Path("stages/whywrong")
    if (own / "cli.py").is_file() and not own.samefile(Path(__file__).parent):
        search_path = [str(own.parent.resolve()), *filter(None, [os.environ.get("PYTHONPATH")])]
        command = [
            sys.executable,
            "-P",
            "-c",
            "from whywrong.cli import main; main()",
            *sys.argv[1:],
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}
        raise typer.Exit(subprocess.run(command, env=environment).returncode)


def _llm(name: str | None, **options: Any) -> "Llm | None":
    from whywrong.tagging.llm import Llm

    if name is not None:
        return Llm(name, **options)
    for key, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{key.replace('_', '-')} needs --llm")
    return None


def _open(
    model: Path | None, bank: Path | None, choices: "ColumnChoices", llm: "Llm | None"
) -> "Diagnoser":
    from whywrong.tagging.diagnoser import Diagnoser

    if model:
        diagnoser = Diagnoser.load(model, bank, choices, llm)
    elif bank:
        diagnoser = Diagnoser.untrained(bank, choices, llm)
    else:
        raise InputError("give --model, or --bank to rank with no training")
    choices.check_used()
    return diagnoser


def main() -> None:
    run(app)
