"""For each line "POINT MODE FOLDER" of its input, forks a run that is killed at that point, and prints its exit code.

A point is the moment before a change to the ledger is committed, or before a request that is no GET. Nothing else
changes what the server or the ledger holds, so the points stand for every moment of a run. The time of the last
look-up is left out, as losing it only repeats the look-up.
"""

import gc
import itertools
import os
import signal
import sqlite3
import sys
from pathlib import Path

import loopback_client
import loopback_guard
import pytest
import requests


def run_until(point, folder, options):
    points, connect, patch = itertools.count(), sqlite3.connect, pytest.MonkeyPatch()

    def reach_point():
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*args, **kwargs):
        database, statements = connect(*args, **kwargs), []

        def trace(statement):
            if statement.strip().startswith("COMMIT") and "SET checked" not in statements[-1]:
                reach_point()
            statements.append(statement)

        database.set_trace_callback(trace)
        return database

    def sent(session, request, original=requests.Session.send, **kwargs):
        if request.method != "GET" and "/experimental/" in request.url:
            reach_point()
        return original(session, request, **kwargs)

    loopback_client.Clock().install(patch)
    patch.setattr(sqlite3, "connect", traced)
    patch.setattr(requests.Session, "send", sent)
    loopback_client.measure(folder, **options)


if __name__ == "__main__":
    assert loopback_guard.allowed_port, "the guard must be on before a client is built"
    gc.freeze()  # a collection in the child would copy every page
    for line in sys.stdin:
        point, mode, folder = line.strip().split(" ", 2)
        if not (child := os.fork()):
            run_until(int(point), Path(folder), {"session": mode == "session"})
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
