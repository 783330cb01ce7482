"""A small user of the `ibm` backend, a clock that need not be waited for, and the fixtures of the IBM tests."""

import ssl
import time

import loopback
import numpy as np
import pytest
import requests
from qiskit import QuantumCircuit
from urllib3.util import Retry

from qrl_qiskit.automaton import Automaton
from qrl_qiskit.backends import ibm
from qrl_qiskit.compiler.program import Program
from qrl_qiskit.devices.targets import load_fake
from qrl_qiskit.rounds import Round, RoundForm

MANILA = load_fake("fake_manila").target
POLICY = Automaton((np.zeros((1, 2), np.int64),) * 5, (np.full((1, 2), 0.5),) * 5)


class Labeller:
    """Compiles a round for Manila so that the first two actions spell its k, and the other three are random."""

    def program(self, round_):
        circuit = QuantumCircuit(5)
        circuit.x([qubit for qubit in (0, 1) if round_.k >> qubit & 1])
        circuit.sx([2, 3, 4])
        circuit.cx(2, 3)
        return Program(circuit, (), tuple(range(5)))


def request(number, counts=(5, 1, 3)):
    """Shots of k = 1, 2 and 3, with seeds that no other request has. They need all 64 bits."""
    seeds = (np.arange(count, dtype=np.uint64) + np.uint64(2**63 + number * 2**32) for count in counts)
    return {Round(POLICY, k, RoundForm(1)): values for k, values in enumerate(seeds, 1)}


def backend(folder, compiler=None, **options):
    options = {"form": RoundForm(1), "device": "ibm_manila", "max_qpu_seconds": 100} | options
    return ibm.IbmBackend(compiler or Labeller(), MANILA, folder, **options)


def measure(folder, count=1, **options):
    """One command: opens the run, asks for its first `count` requests, and returns all their shots as strings."""
    with backend(folder, **options) as opened:
        answers = [opened.measure(request(number)) for number in range(count)]
    return ["".join(map(str, row)) for answer in answers for rows in answer.values() for row in rows]


def usage(folder):
    return backend(folder).usage()


class Clock:
    """Sleeping moves it on at once."""

    def __init__(self):
        self.slept, self.on_sleep = 0.0, lambda: None

    def time(self):
        return time.time() + self.slept

    def sleep(self, seconds):
        self.slept += seconds
        assert self.slept < 10**5, "the backend would wait for ever"
        self.on_sleep()

    def install(self, patch):
        for module in (ibm.account, ibm.backend, ibm.failures, ibm.sender, ibm.tracker):
            patch.setattr(module, "time", self)
        patch.setattr(Retry, "sleep", lambda *_: None)
        # The client spends half its time on certificates and proxy settings, and plain HTTP on loopback has neither.
        patch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_: None)
        patch.setattr(requests.sessions, "get_environ_proxies", lambda *_, **__: {})
        return self


@pytest.fixture
def clock(monkeypatch):
    return Clock().install(monkeypatch)


@pytest.fixture
def server(tmp_path_factory, clock):
    with loopback.serving(tmp_path_factory.mktemp("home")) as running:
        yield running
