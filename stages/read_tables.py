"""Read and check the user's files."""

from pathlib import Path

from whywrong.corpus.negatives import RANDOM
from whywrong.corpus.rankings import Rankings
from whywrong.reading.folder import read_folder
from whywrong.support.errors import run
from whywrong.support.files import write_parquet
from whywrong.support.params import read_params


def main() -> None:
    corpus = read_folder(Path(read_params("data.folder", str)))
    for name, table in vars(corpus).items():
        write_parquet(f"data/tables/{name}.parquet", table)
    # Every retriever depends on a file of candidates, so one that mines none needs an empty one.
    Rankings.empty().write(f"data/candidates/{RANDOM}.parquet")


if __name__ == "__main__":
    run(main)
