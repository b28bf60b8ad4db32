"""A sweep's results, in an SQLite file. Each is stored whole or not at all.

Format 3 has four tables. `results` has a row for each job. `sources` has each distinct
fingerprint of the user's code. `set_aside` keeps the rows that were outdated or damaged.
`study` remembers the `test_seed`, for a study that names none.
"""

import dataclasses
import functools
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from gridcore.errors import FileError, InputError
from gridcore.wording import counted
from peas.common import files
from peas.common.files import Row
from peas.common.fingerprint import Fingerprint, digest, look_up
from peas.sweeps import format1, format2
from peas.sweeps.jobs import Job, Result
from peas.sweeps.rows import DAMAGED, RETUNED, parse_row
from peas.sweeps.study import Study
from peas.sweeps.studyfile import EACH

FORMAT = 3
DATABASE = "results.sqlite"
_TABLES = (
    "results (key TEXT PRIMARY KEY, failed INTEGER, row TEXT, defaults TEXT, sources TEXT)",
    "sources (id TEXT PRIMARY KEY, files TEXT)",
    "set_aside (key TEXT, reason TEXT, row TEXT)",
    "study (test_seed)",
)
_FINGERPRINT = TypeAdapter(Fingerprint)


class ResultStore:
    """The results of one study. `set_aside` counts, by reason, those that must run again."""

    def __init__(self, folder: Path, database: sqlite3.Connection, study: Study) -> None:
        self.folder, self._database, self.study = folder, database, study
        self.set_aside: Counter[str] = Counter()
        # This gives a file's digest as it was when it was first needed.
        self.look_up = functools.cache(functools.partial(look_up, folder=study.folder))
        database.text_factory = lambda stored: stored.decode(errors="replace")
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise InputError(f"{folder} has format {found}, from a later release; upgrade peas-gym")
        database.execute("PRAGMA secure_delete = ON")  # format 2 held this machine's paths
        with database:  # if the study is refused, the file stays as it was
            database.execute("BEGIN IMMEDIATE")
            if found == 1:
                database.execute("ALTER TABLE results RENAME TO format_1")
            for table in _TABLES if found < 2 else ():
                database.execute(f"CREATE TABLE {table}")
            database.execute(f"PRAGMA user_version = {FORMAT}")  # fails now if it is read-only
            self._settle_test_seed(EACH if found == 1 else 0)  # format 1 knew no other
            if found == 1:
                self._migrate()
            elif found == 2:
                format2.migrate(database, self.study)
            self._review()

    def _settle_test_seed(self, default: int | str) -> None:
        if self.study.test_seed is None:
            (stored,) = self._database.execute("SELECT * FROM study").fetchone() or [default]
            self.study = dataclasses.replace(self.study, test_seed=stored)
        self._database.execute("DELETE FROM study")
        self._database.execute("INSERT INTO study VALUES (?)", [self.study.test_seed])

    def get(self, job: Job) -> Row | None:
        query = "SELECT row FROM results WHERE key = ?"
        found = self._database.execute(query, [job.key]).fetchone()
        return found and json.loads(found[0]) | job.names

    def is_done(self, job: Job) -> bool:
        query = "SELECT 1 FROM results WHERE key = ? AND NOT failed"
        return self._database.execute(query, [job.key]).fetchone() is not None

    def put(self, job: Job, result: Result) -> None:
        row = result.row
        if result.files:
            # The run of a row that was set aside keeps its folder.
            row = row | {"run": f"runs/{digest((job.key + job.series.defaults).encode())}"}
            for name, content in result.files.items():
                with files.replacing(self.folder / row["run"] / Path(name).name) as file:
                    file.write(content)
        with self._database:
            self._insert(job, row, result.fingerprint)

    def _insert(self, job: Job, row: Row, fingerprint: Fingerprint) -> None:
        listed = json.dumps(fingerprint)
        name = digest(listed.encode())
        self._database.execute("REPLACE INTO sources VALUES (?, ?)", (name, listed))
        self._database.execute(
            "REPLACE INTO results VALUES (?, ?, ?, ?, ?)",
            (job.key, "error" in row, json.dumps(job.names | row), job.series.defaults, name),
        )

    def _migrate(self) -> None:
        unwanted = []
        for old in format1.match(self._database, self.study, self.folder):
            if old.outdated:
                self._put_aside(old.key, old.outdated, old.text)
            elif old.job is None:
                unwanted.append(old.row)
            else:
                self._insert(old.job, old.row, {})
        self._refuse(unwanted, changed="")
        self._database.execute("DROP TABLE format_1")

    def _review(self) -> None:
        """A study can grow, but it must still ask for every result that is here."""
        database = self._database
        database.execute("CREATE TEMP TABLE wanted (key TEXT PRIMARY KEY, defaults TEXT)")
        database.executemany(
            "INSERT OR IGNORE INTO wanted VALUES (?, ?)",
            ((job.key, job.series.defaults) for job in self.study.all_jobs()),
        )
        changes = {
            name: self._changed(text) for name, text in database.execute("SELECT * FROM sources")
        }
        unwanted, changed, dropped = [], "", []
        for number, key, text, defaults, sources, wanted in database.execute(
            "SELECT results.rowid, key, row, results.defaults, sources, wanted.defaults "
            "FROM results LEFT JOIN wanted USING (key)"
        ):
            row, change = parse_row(text), changes.get(sources)
            if row is None or change is None:
                dropped.append((number, key, DAMAGED, text))
            elif "error" in row:
                dropped.append((number, key, "", text))
            elif row["kind"] == "optimum":
                if wanted is not None and (change or defaults != wanted):
                    dropped.append((number, key, "", text))
            elif change or wanted is None:
                unwanted.append({name: row[name] for name in ("agent", "env", "seed")})
                changed = changed or change
            elif defaults != wanted:
                dropped.append((number, key, RETUNED, text))
        self._refuse(unwanted, changed)
        for number, key, reason, text in dropped:
            database.execute("DELETE FROM results WHERE rowid = ?", [number])
            if reason:
                self._put_aside(key, reason, text)

    def _changed(self, text: str) -> str | None:
        """The first changed name of a stored fingerprint, or ""; None if it is damaged."""
        try:
            stored = _FINGERPRINT.validate_python(json.loads(text))
        except (ValueError, TypeError):
            return None
        return next((name for name, then in stored.items() if self.look_up(name) != then), "")

    def _put_aside(self, key: str, reason: str, text: object) -> None:
        self._database.execute("INSERT INTO set_aside VALUES (?, ?, ?)", (key, reason, text))
        self.set_aside[reason] += 1

    def _refuse(self, unwanted: Iterable[Row], changed: str) -> None:
        if rows := list(unwanted):
            remedy = "Choose another --out"
            if not changed:
                remedy += ", or ask for those results too: a study can grow, but not shrink"
            raise InputError(
                f"{self.folder} holds {counted(len(rows), 'result')} of another study, such as "
                f"{rows[0]['agent']} on {rows[0]['env']} with seed {rows[0]['seed']}: "
                f"{changed or 'the study, a map or an agent'} has changed. {remedy}"
            )


@contextmanager
def open_store(folder: Path, study: Study) -> Iterator[ResultStore]:
    """Raises `InputError` if the folder holds other files or the results of another study."""
    path = folder / DATABASE
    with files.locked(folder):
        if not path.exists():
            files.refuse_used_folder(folder)
        try:
            with closing(sqlite3.connect(path)) as database:
                yield ResultStore(folder, database, study)
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            remedy = ""
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                remedy = ". Stored results are safe: check the free space, and run again"
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                remedy = ". The file is damaged: restore it from a copy, or choose another --out"
            raise FileError(f"{path}: {error}{remedy}") from error
