"""What the benchmarks share: a real server on a scratch database, and timing from request to reply."""

import json
import os
import secrets
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("SCANLAB_BINARY", ROOT / "target/release/scanlab"))
SHARED = ROOT.parent / "shared"
CORES = len(os.sched_getaffinity(0))

Json = dict[str, Any]

# A forced kernel would slow a Python peer's BLAS.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)


@dataclass
class Server:
    url: str
    session: requests.Session
    pid: int
    # The files and fields of each dataset's upload.
    sources: dict[str, tuple[Sequence[Path], dict[str, str]]] = field(default_factory=dict)

    def get(self, path: str) -> requests.Response:
        reply = self.session.get(f"{self.url}/api/v1{path}")
        reply.raise_for_status()
        return reply

    def post(self, path: str, **arguments: Any) -> Json:
        reply = self.session.post(f"{self.url}/api/v1{path}", **arguments)
        if not reply.ok:
            raise RuntimeError(f"{path}: {reply.status_code} {reply.text}")
        body: Json = reply.json()
        return body

    def upload(self, *paths: Path, **fields: str) -> str:
        """The id of a new dataset."""
        with ExitStack() as stack:
            files = [("file", (path.name, stack.enter_context(path.open("rb")))) for path in paths]
            dataset = str(self.post("/datasets", files=files, data=fields)["id"])
        self.sources[dataset] = paths, fields
        return dataset

    def run(self, analysis: str, dataset: str, params: Json) -> Json:
        """The finished job."""
        job = self.post("/jobs?wait=300", json={"analysis": analysis, "dataset": dataset, "params": params})
        while job["state"] in ("queued", "running"):
            job = self.get(f"/jobs/{job['id']}?wait=300").json()
        if job["state"] != "succeeded":
            raise RuntimeError(json.dumps(job["error"]))
        return job

    def artifact(self, job: Json, name: str) -> bytes:
        return self.get(f"/jobs/{job['id']}/artifacts/{name}").content

    def sign_in(self) -> None:
        """Gives the session a cookie, for the pages."""
        if not self.session.cookies:
            key = self.post(f"/users/{self.get('/me').json()['id']}/link")["link"].split("key=")[1]
            self.session.post(f"{self.url}/welcome", data={"key": key, "later": "yes"}).raise_for_status()

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def forget_peak(self) -> None:
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")

    def peak_megabytes(self) -> float:
        """The most memory that the server has held since its start, or since `forget_peak`."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1000


@contextmanager
def serve(*flags: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    token = secrets.token_hex(24)
    environment = os.environ | {"SCANLAB_ADMIN_TOKEN": token, "RUST_LOG": "warn"}
    command = [str(BINARY), "serve", "--listen", address, *flags]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process,
        requests.Session() as session,
    ):
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {token}"
        try:
            while not _is_ready(session, address):
                if process.poll() is not None:
                    raise RuntimeError("the server did not start")
                time.sleep(0.02)
            yield Server(f"http://{address}", session, process.pid)
        finally:
            process.terminate()


def _is_ready(session: requests.Session, address: str) -> bool:
    try:
        return session.get(f"http://{address}/readyz").ok
    except requests.ConnectionError:
        return False


def timed(work: Callable[[], Any], repeats: int = 5, budget: float = 5.0) -> tuple[float, Any]:
    """The median seconds of up to `repeats` calls, fewer once they have used `budget` seconds, and the last answer."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def print_header(*names: str) -> None:
    print_row(names)
    print_row(["---"] * len(names))


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)
