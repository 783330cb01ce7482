"""A stand-in for IBM Quantum on a loopback port, for the real client to talk to, with faults on request.

Jobs and results use IBM's schemas. The other replies are inferred from what the client reads.
"""

import base64
import contextlib
import json
import os
import re
import socketserver
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import loopback_guard
import pytest
from loopback_device import Device
from qiskit_ibm_runtime import fake_provider

TOKEN = "dummy-api-key-7c1f0b5e"
FREE, PAID = (f"crn:v1:bluemix:public:quantum-computing:us-east:a/0:{name}::" for name in ("free", "paid"))
FAKES = {"ibm_boston": fake_provider.FakeBoston, "ibm_manila": fake_provider.FakeManilaV2}
FINAL = ("Completed", "Failed", "Cancelled")


@dataclass
class Fault:
    """Answers `times` matching requests with `status`, or with a dropped connection, after acting on them or not."""

    request: str
    status: int | None
    accepted: bool = False
    times: int = 1


class Loopback(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__((loopback_guard.HOST, 0), Handler)
        self.port = self.server_address[1]
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.device = Device()
        self.jobs, self.sessions, self.faults, self.requests = {}, {}, [], []
        self.instances = {PAID: "paygo", FREE: "free"}
        self.quota = 600
        self.queueing = False  # if true, jobs stay in the queue
        self.accounting = True  # if false, usage stays pending
        self.fates = []  # the `state` in which each next job ends, instead of completing
        self.copies = 1  # jobs made of each post, as if a gateway repeated it
        self.hidden_listings = 0  # how many listings show nothing, as if the index lagged
        self.edit_properties = lambda properties: None

    @property
    def charged(self):
        return sum(job["seconds"] for job in self.jobs.values())

    def answer(self, request, query, body, instance):
        for pattern, method in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                return method(self, *match.groups(), query=query, body=body, instance=instance)
        return 404, {"errors": [{"message": f"no route for {request}"}]}

    def token(self, body, **_):
        if (key := parse_qs(body)["apikey"][0]) != TOKEN:
            return 400, {"errorMessage": f"Provided API key {key} could not be found."}
        claims = json.dumps({"iat": int(time.time()), "exp": int(time.time()) + 3600})
        parts = (base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in ("{}", claims, "unsigned"))
        return 200, {"access_token": ".".join(parts)}

    def search(self, **_):
        common = {"tags": [], "doc": {"extensions": {"allocation": 1}}}
        plans = self.instances.items()
        return 200, {"items": [{"crn": c, "name": f"my-{p}", "service_plan_unique_id": p} | common for c, p in plans]}

    def catalog(self, plan, **_):
        return 200, {"overview_ui": {"en": {"display_name": plan}}, "metadata": {"pricing": {"type": plan}}}

    def backends(self, **_):
        return 200, {"devices": [{"name": name, "status": {"name": "online"}, "queue_length": 0} for name in FAKES]}

    def backend(self, name, part, **_):
        if part == "status":
            return 200, {"state": True, "status": "active", "length_queue": 0}
        fake = FAKES[name]
        file = fake.conf_filename if part == "configuration" else fake.props_filename
        reply = json.loads(Path(fake.dirname, file).read_text()) | {"backend_name": name}
        if part == "properties":
            self.edit_properties(reply)
        return 200, reply

    def usage(self, **_):
        used = {"usage_consumed_seconds": self.charged, "usage_limit_reached": self.charged >= self.quota}
        return 200, {"usage_limit_seconds": self.quota} | used

    def submit(self, body, instance, **_):
        for _ in range(self.copies):
            job = json.loads(body) | {"id": f"job{len(self.jobs)}", "instance": instance, "seconds": 0}
            self.jobs[job["id"]] = job | {"state": {"status": "Queued"}}
        return 200, {"id": job["id"], "backend": job["backend"]}

    def finish(self, job):
        """Takes a job through the device, at the price that IBM documents for Heron."""
        if self.fates:
            job.update(state=self.fates.pop(0), seconds=1, results="")
        else:
            job["program"], job["executions"], job["results"] = self.device.run(job["params"])
            job.update(state={"status": "Completed"}, seconds=2 + 0.35e-3 * job["executions"])
        if session := self.sessions.get(job.get("session_id")):
            session["elapsed_time"] += job["seconds"] + 1

    def job(self, job_id, **_):
        job = self.jobs[job_id]
        first_in_line = next((other for other in self.jobs.values() if other["state"]["status"] == "Queued"), None)
        if job is first_in_line and not self.queueing and job.get("seen"):
            self.finish(job)
        job["seen"] = True
        return 200, self._describe(job)

    def _describe(self, job):
        shown = {key: job.get(key) for key in ("id", "backend", "tags", "session_id", "state")}
        return shown | {"program": {"id": job["program_id"]}, "created": "2026-01-01T00:00:00Z"}

    def listing(self, query, instance, **_):
        jobs = [job for job in self.jobs.values() if job["instance"] == instance]
        jobs = [self._describe(job) for job in jobs if set(query.get("tags", [])) <= set(job["tags"])]
        if self.hidden_listings:
            self.hidden_listings, jobs = self.hidden_listings - 1, []
        page = (jobs if query.get("sort") == ["ASC"] else jobs[::-1])[int(query.get("offset", [0])[0]) :]
        return 200, {"jobs": page[: int(query["limit"][0])], "count": len(jobs)}

    def results(self, job_id, **_):
        return 200, self.jobs[job_id]["results"]

    def metrics(self, job_id, **_):
        job = self.jobs[job_id]
        if self.accounting and job["state"]["status"] in FINAL:
            return 200, {"usage": {"status": "completed", "qpu_charge_time_seconds": job["seconds"]}}
        return 200, {"usage": {"status": "pending", "qpu_charge_time_seconds": 0}}

    def cancel(self, job_id, **_):
        if self.jobs[job_id]["state"]["status"] in FINAL:
            return 409, {}
        self.jobs[job_id]["state"] = {"status": "Cancelled"}
        return 204, ""

    def open_session(self, body, instance, **_):
        if self.instances[instance] == "free":
            return 400, {"errors": [{"message": "You are not authorized to run a session when using the open plan."}]}
        session = json.loads(body) | {"id": f"session{len(self.sessions)}", "accepting_jobs": True, "elapsed_time": 0}
        self.sessions[session["id"]] = session
        return self.session(session["id"])

    def session(self, session_id, **_):
        session = self.sessions[session_id]
        busy = any(j.get("session_id") == session_id and j["state"]["status"] not in FINAL for j in self.jobs.values())
        state = "active" if busy or session["accepting_jobs"] else "closed"
        return 200, session | {"state": state, "backend_name": session["backend"]}

    def close_session(self, session_id, **_):
        self.sessions[session_id]["accepting_jobs"] = False
        return 204, ""


ROUTES = {
    "POST /identity/token": Loopback.token,
    "POST /search/v3/resources/search": Loopback.search,
    r"GET /catalog/(\w+)": Loopback.catalog,
    "GET /backends": Loopback.backends,
    r"GET /backends/(\w+)/(\w+)": Loopback.backend,
    "GET /instances/usage": Loopback.usage,
    "POST /jobs": Loopback.submit,
    "GET /jobs": Loopback.listing,
    r"GET /jobs/(\w+)": Loopback.job,
    r"GET /jobs/(\w+)/results": Loopback.results,
    r"GET /jobs/(\w+)/metrics": Loopback.metrics,
    r"POST /jobs/(\w+)/cancel": Loopback.cancel,
    "POST /sessions": Loopback.open_session,
    r"GET /sessions/(\w+)": Loopback.session,
    r"PATCH /sessions/(\w+)": Loopback.close_session,
}


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        url, server = urlsplit(self.path), self.server
        request = f"{self.command} {url.path.removeprefix('/experimental')}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        with server.lock:
            server.requests.append(request)
            fault = next((f for f in server.faults if f.times and re.fullmatch(f.request, request)), None)
            if not fault or fault.accepted:
                status, reply = server.answer(request, parse_qs(url.query), body, self.headers["Service-CRN"])
            if fault:
                fault.times -= 1
                status, reply = fault.status, {"errors": [{"message": "injected fault"}]}
        if status is not None:
            data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            with contextlib.suppress(ConnectionError):  # the client may have been killed
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

    do_GET = do_POST = do_PATCH = handle_request

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(home):
    """Starts a server and aims IBM's client at it, here and in every Python subprocess, with the guard on."""
    with Loopback() as server, pytest.MonkeyPatch.context() as patch:
        base = f"http://{loopback_guard.HOST}:{server.port}"
        (home / "sitecustomize.py").write_text(
            "import loopback_guard\nloopback_guard.allow_only_the_parents_server()\n"
        )
        for name in [name for name in os.environ if name.startswith("QISKIT_IBM") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        environment = {
            "IAM_URL": base,
            "GLOBAL_SEARCH_URL": f"{base}/search",
            "GLOBAL_CATALOG_URL": f"{base}/catalog",
            "QISKIT_IBM_URL": f"{base}/experimental",  # the client leaves a URL with this word as it is
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_INSTANCE": FREE,
            "IBM_CREDENTIALS_FILE": os.devnull,
            "USAGE_DATA_OPT_OUT": "True",
            "NO_PROXY": "*",
            "HOME": str(home),
            "LOOPBACK_PORT": str(server.port),
            "PYTHONPATH": os.pathsep.join([str(home), str(Path(__file__).parent)]),
        }
        for name, value in environment.items():
            patch.setenv(name, value)
        saved_accounts = "qiskit_ibm_runtime.accounts.management._DEFAULT_ACCOUNT_CONFIG_JSON_FILE"
        patch.setattr(saved_accounts, str(home / ".qiskit" / "qiskit-ibm.json"))  # fixed at import, from the real HOME
        patch.setattr(loopback_guard, "allowed_port", server.port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
