"""Check all of params.yaml and its models against this machine, before any other stage starts."""

from whywrong.errors import run
from whywrong.files import write_text
from whywrong.project.params import Params
from whywrong.project.preflight import check_machine, check_quantization, this_machine
from whywrong.settings import read_params


def main() -> None:
    params = read_params("", Params)
    check_quantization(params)
    if params.preflight.memory:
        check_machine(params, this_machine())
    # The next stage waits for this file. It never changes, so it never causes a rerun.
    write_text("data/params_checked.txt", "ok\n")


if __name__ == "__main__":
    run(main)
