"""Every reply ever received, in one SQLite file that several processes can share."""

import json
import sqlite3
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from whywrong.errors import InputError
from whywrong.llm.interface import Reply

FORMAT = 1


def reply_key(**request: object) -> str:
    """Stored replies are found by this hash, so its recipe is part of the format."""
    return sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


class ReplyStore:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, timeout=120, isolation_level=None)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"{path} has format {version}; upgrade whywrong to read it")
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)"
            )
            self._db.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot open the reply store {path}: {error}") from None

    def get(self, key: str) -> Reply | None:
        row = self._db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchone()
        return Reply(**json.loads(row[0])) if row else None

    def put(self, key: str, reply: Reply) -> None:
        """Committed at once. If another process answered first, its reply stands for both."""
        self._db.execute(
            "INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(asdict(reply)))
        )

    def close(self) -> None:
        self._db.close()
