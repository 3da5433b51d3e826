"""Check all of params.yaml before any other stage starts."""

from whywrong.all_params import Params
from whywrong.support.errors import run
from whywrong.support.files import write_text
from whywrong.support.params import read_params


def main() -> None:
    read_params("", Params)
    # The next stage waits for this file. It never changes, so it never causes a rerun.
    write_text("data/params_checked.txt", "ok\n")


if __name__ == "__main__":
    run(main)
