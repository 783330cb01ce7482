"""The run's record of what was sent, what it cost and what came back. Each change is one SQLite transaction."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from qrl_qiskit.errors import QrlError

WATCH_SECONDS = 600  # for this long after a submission, IBM's index of jobs may still be catching up
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS submissions (
    tag TEXT PRIMARY KEY, instance TEXT, session TEXT, circuits INTEGER, shots INTEGER, estimated REAL,
    reserved INTEGER, calibrated TEXT, sent REAL, checked REAL, state TEXT);
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, tag TEXT, status TEXT, seconds REAL, reason TEXT, duplicate INTEGER);
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, instance TEXT, reserved INTEGER, seconds REAL);
CREATE TABLE IF NOT EXISTS shots (
    round TEXT, seed TEXT, tag TEXT, position INTEGER, bits TEXT, PRIMARY KEY (round, seed));
CREATE UNIQUE INDEX IF NOT EXISTS each_shot_once ON shots (tag, position);
CREATE VIEW IF NOT EXISTS charges AS
    SELECT seconds, reserved FROM submissions LEFT JOIN jobs USING (tag)
        WHERE session IS NULL
        AND (id IS NOT NULL OR state = 'open' OR (state = 'unconfirmed' AND checked < sent + {WATCH_SECONDS}))
    UNION ALL SELECT seconds, reserved FROM sessions;
COMMIT;
"""


class Submission(NamedTuple):
    """One attempt to send a job. It is recorded first, so that its tag finds the job whatever happens next.

    It is "refused" where IBM said no, and "unconfirmed" where IBM neither answered nor lists a job. The job of an
    unconfirmed one may still turn up, so its reservation is held until a look-up after WATCH_SECONDS finds none.
    """

    tag: str
    instance: str
    session: str | None
    circuits: int
    shots: int
    estimated: float
    reserved: int
    calibrated: str  # the device's calibration date when it was sent
    sent: float
    checked: float = 0.0  # when its tag was last looked up
    state: Literal["open", "stored", "failed", "refused", "unconfirmed"] = "open"

    @property
    def given_up(self) -> bool:
        return self.state in ("refused", "unconfirmed")

    @property
    def watched(self) -> bool:
        """Whether a job with its tag may still turn up."""
        return self.state == "open" or self.checked < self.sent + WATCH_SECONDS


class Job(NamedTuple):
    """A job that IBM accepted. A submission has several if something on the way repeated its request."""

    id: str
    tag: str
    status: str = "QUEUED"
    seconds: float | None = None  # None until IBM's accounting is final
    reason: str = ""
    duplicate: bool = False

    @property
    def ended(self) -> bool:
        return self.status in ("DONE", "CANCELLED", "ERROR", "DELETED")


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.path = self.path_in(folder)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            database.executescript(SCHEMA)

    @staticmethod
    def path_in(folder: Path) -> Path:
        return folder / "ibm" / "ledger.sqlite"

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise QrlError(f"cannot use {self.path}: {error}. No job is sent without it") from error

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._transaction() as database:
            return database.execute(statement, values).fetchall()

    def submissions(self) -> list[Submission]:
        return [Submission(*row) for row in self._run("SELECT * FROM submissions ORDER BY rowid")]

    def pending(self) -> list[Submission]:
        return [submission for submission in self.submissions() if submission.state == "open"]

    def add(self, submission: Submission, shots: Iterable[tuple[str, int]]) -> None:
        """`shots` are the round's key and the seed of each execution, in the job's order."""
        rows = ((key, f"{seed:016x}", submission.tag, position) for position, (key, seed) in enumerate(shots))
        with self._transaction() as database:
            database.execute("INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", submission)
            database.executemany("INSERT OR REPLACE INTO shots VALUES (?, ?, ?, ?, NULL)", rows)

    def mark(self, tag: str, column: Literal["sent", "checked", "state"], value: float | str) -> None:
        self._run(f"UPDATE submissions SET {column} = ? WHERE tag = ?", value, tag)

    def jobs(self, tag: str | None = None) -> list[Job]:
        return [Job(*row) for row in self._run("SELECT * FROM jobs WHERE tag = coalesce(?, tag) ORDER BY rowid", tag)]

    def record(self, job: Job) -> None:
        """Never undoes what another process, such as `qrl jobs`, has recorded as final, unless the job is gone."""
        self._run(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "status = excluded.status, seconds = excluded.seconds, reason = excluded.reason "
            "WHERE seconds IS NULL OR excluded.status = 'DELETED'",
            *job,
        )

    def keep_only(self, tag: str, job_id: str | None) -> None:
        """Marks the submission's other jobs as duplicates."""
        self._run("UPDATE jobs SET duplicate = id IS NOT ? WHERE tag = ?", job_id, tag)

    def store(self, tag: str, shots: Sequence[str]) -> None:
        rows = ((bits, tag, position) for position, bits in enumerate(shots))
        with self._transaction() as database:
            database.executemany("UPDATE shots SET bits = ? WHERE tag = ? AND position = ?", rows)
            database.execute("UPDATE submissions SET state = 'stored' WHERE tag = ?", (tag,))

    def shots(self, keys: Iterable[str]) -> dict[str, dict[int, str]]:
        """The measured bits, by round and seed. Character i is bit i of `actions`."""
        query = "SELECT seed, bits FROM shots WHERE round = ? AND bits IS NOT NULL"
        with self._transaction() as database:
            return {key: {int(seed, 16): bits for seed, bits in database.execute(query, (key,))} for key in keys}

    def add_session(self, session_id: str, instance: str, reserved: int) -> None:
        self._run("INSERT INTO sessions VALUES (?, ?, ?, NULL)", session_id, instance, reserved)

    def unbilled_sessions(self) -> list[tuple[str, str]]:
        """Their ids and instances."""
        return self._run("SELECT id, instance FROM sessions WHERE seconds IS NULL")

    def bill_session(self, session_id: str, seconds: float) -> None:
        self._run("UPDATE sessions SET seconds = ? WHERE id = ?", seconds, session_id)

    def charged(self) -> float:
        """Seconds that IBM has accounted for. A session's jobs are paid for by the session."""
        return self._run("SELECT total(seconds) FROM charges")[0][0]

    def reserved(self) -> float:
        """The most that IBM can still charge for what has been sent."""
        return self._run("SELECT total(reserved) FROM charges WHERE seconds IS NULL")[0][0]
