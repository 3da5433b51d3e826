"""Every reply ever received, in one SQLite file that several processes can share.

A reply is kept under its request's key and the server that wrote it. One with no server, from a
model in this process or a batch file that was carried by hand, serves any. Those are in the table
`replies`, which is all that an older version reads, so experiments on older commits share the file.
"""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from whywrong.errors import InputError
from whywrong.llm.interface import Reply, Usage

FORMAT = 1
_TABLES = f"""
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT);
CREATE TABLE IF NOT EXISTS served (key TEXT, server TEXT, reply TEXT, PRIMARY KEY (key, server));
CREATE TABLE IF NOT EXISTS items (item TEXT, key TEXT, place INTEGER, PRIMARY KEY (item, key));
CREATE TABLE IF NOT EXISTS bundles (key TEXT PRIMARY KEY, items INTEGER, tokens INTEGER);
CREATE TABLE IF NOT EXISTS usage (
    key TEXT, server TEXT, read INTEGER, written INTEGER, PRIMARY KEY (key, server)
);
PRAGMA user_version = {FORMAT};
"""


class ReplyStore:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, timeout=120)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(f"{path} has format {version}; upgrade whywrong to read it")
            self._db.executescript(_TABLES)
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot open the reply store {path}: {error}") from None

    def get(self, key: str, server: str | None = None) -> Reply | None:
        """With no server named, any server's reply will do. One with content comes first."""
        rows = self._db.execute(
            "SELECT reply FROM served WHERE key = :key AND server = coalesce(:server, server) "
            "UNION ALL SELECT reply FROM replies WHERE key = :key",
            {"key": key, "server": server},
        )
        found = [Reply(**json.loads(text)) for (text,) in rows]
        return min(found, key=lambda reply: reply.empty, default=None)

    def put(self, key: str, reply: Reply, server: str | None = None) -> None:
        """Committed at once. If another process answered first, its reply stands for both."""
        text = json.dumps(
            {name: getattr(reply, name) for name in ("text", "complete", "log_probs")}
        )
        table, values = ("served", (key, server, text)) if server else ("replies", (key, text))
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not (known := self.get(key, server)) or known.empty:
                slots = ", ".join("?" * len(values))
                self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({slots})", values)
                if used := reply.usage:
                    counts = key, server or "", used.read, used.written
                    self._db.execute("INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?)", counts)

    def usage(self, key: str, server: str | None = None) -> Usage:
        """What the server counted for a stored reply, or zeros if it counted nothing."""
        query = (
            "SELECT read, written FROM usage WHERE key = :key "
            "AND server IN (coalesce(:server, server), '') ORDER BY server DESC"
        )
        read, written = self._db.execute(query, {"key": key, "server": server}).fetchone() or (0, 0)
        return Usage(read=read, written=written)

    def note_items(self, key: str, items: Sequence[str], tokens: int) -> None:
        """Say what a request asks about, so that each item finds its reply in any later run."""
        with self._db:
            size = key, len(items), tokens
            self._db.execute("INSERT OR IGNORE INTO bundles VALUES (?, ?, ?)", size)
            self._db.executemany(
                "INSERT OR IGNORE INTO items VALUES (?, ?, ?)",
                [(item, key, place) for place, item in enumerate(items)],
            )

    def bundle_size(self, key: str) -> tuple[int, int]:
        """The items in a request that was noted, and the estimated tokens of its prompt."""
        query = "SELECT items, tokens FROM bundles WHERE key = ?"
        return self._db.execute(query, (key,)).fetchone() or (1, 0)

    def requests_about(self, item: str) -> list[tuple[str, int]]:
        """Each one's key and the item's place in it, oldest first."""
        query = "SELECT key, place FROM items WHERE item = ? ORDER BY rowid"
        return self._db.execute(query, (item,)).fetchall()

    def close(self) -> None:
        self._db.close()
