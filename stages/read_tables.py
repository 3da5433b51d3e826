"""Read and check the user's files."""

from _stage import params, run

from pathlib import Path

from whywrong.data.rankings import Rankings
from whywrong.data.reading.folder import read_folder
from whywrong.files import write_parquet
from whywrong.training.examples import RANDOM


def main() -> None:
    dataset = read_folder(Path(params("data.folder", str)), params("data.columns", dict))
    for name, table in vars(dataset).items():
        write_parquet(f"data/tables/{name}.parquet", table)
    # Every retriever depends on a file of candidates, so one that mines none needs an empty one.
    Rankings.empty().write(f"data/candidates/{RANDOM}.parquet")


if __name__ == "__main__":
    run(main)
