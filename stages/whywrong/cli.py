"""The `whywrong` command. Each command imports what it needs, so that `--help` is instant."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from whywrong.errors import InputError, run
from whywrong.tagging import commands

app = typer.Typer(
    help="Rank the misconceptions that explain a wrong answer to a maths question.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_PRESETS = "demo, cpu, hosted, gpu, first-place, second-place or fourth-place."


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
    column: commands.Column = None,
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


for command in (commands.tag, commands.diagnose, commands.review, commands.serve):
    app.command()(command)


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


def main() -> None:
    run(app)
