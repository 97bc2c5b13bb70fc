"""Distinct ids for a stream of records, in memory that does not grow with it."""

import sqlite3
from collections.abc import Sequence

from seqkernel.core.notices import notify_renamed


class Names:
    """The ids given out so far. They spill from a small cache into a temporary file."""

    def __init__(self) -> None:
        self._renamed, self._examples = 0, list[str]()
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE names (name BLOB PRIMARY KEY, copies INTEGER) WITHOUT ROWID"
        )

    def distinct(self, ids: Sequence[str]) -> list[str]:
        """Rename repeats as `core.records.distinct_ids` does, knowing nothing of later blocks.

        >>> names = Names()
        >>> names.distinct(["a", "a", "a_2"]), names.distinct(["a_3", "a"])
        (['a', 'a_3', 'a_2'], ['a_3_2', 'a_4'])
        >>> names.close()
        """
        try:
            free = [self._take(name) for name in ids]
            return [name if new else self._next(name) for name, new in zip(ids, free, strict=True)]
        except sqlite3.OperationalError as error:
            raise ValueError(
                f"the ids cannot be kept in a temporary file ({error}); "
                "set TMPDIR to a folder with room"
            ) from None

    def report(self) -> None:
        notify_renamed(self._examples, self._renamed)

    def close(self) -> None:
        self._database.close()

    def _take(self, name: str) -> bool:
        cursor = self._database.execute("INSERT OR IGNORE INTO names VALUES (?, 1)", [_key(name)])
        return cursor.rowcount == 1

    def _next(self, name: str) -> str:
        run, key = self._database.execute, _key(name)
        number = run("SELECT copies FROM names WHERE name = ?", [key]).fetchone()[0] + 1
        while not self._take(f"{name}_{number}"):
            number += 1
        run("UPDATE names SET copies = ? WHERE name = ?", [number, key])
        self._renamed += 1
        self._examples = [*self._examples, f"{name}_{number}"][:3]
        return f"{name}_{number}"


def _key(name: str) -> bytes:
    # An id taken from a file name can hold bytes that are not UTF-8.
    return name.encode(errors="surrogatepass")
