"""The queue under load, on real processes. Each trial prints its figures, and raises if anything is lost.

python benches/trials.py [--postgres URL] [TRIAL ...]

With --postgres, each trial makes and drops a schema there, with psql.
"""

import argparse
import http.client
import json
import os
import secrets
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
from harness import BINARY, Json, Server, serve
from refusals import exceed_each_limit

SMALL = {"model": "best_cell", "encodings": ["amplitude"], "alphabet": [3, 4], "ngram": [1, 2], "permutations": 0}
ENDLESS = {"model": "best_cell", "permutations": 9999}


@contextmanager
def database(postgres: str | None) -> Iterator[str]:
    if not postgres:
        with tempfile.TemporaryDirectory() as folder:
            yield f"sqlite://{folder}/scanlab.db"
        return
    schema = f"trial_{secrets.token_hex(6)}"
    subprocess.run(["psql", postgres, "-qc", f"CREATE SCHEMA {schema}"], check=True)
    try:
        yield f"{postgres}{'&' if '?' in postgres else '?'}options[search_path]={schema}"
    finally:
        drop = f"SET client_min_messages = warning; DROP SCHEMA {schema} CASCADE"
        subprocess.run(["psql", postgres, "-qc", drop], check=True)


@contextmanager
def worker(url: str, core: int) -> Iterator[subprocess.Popen[bytes]]:
    command = ["taskset", "-c", str(core), str(BINARY), "worker", "--workers", "1", "--database-url", url]
    with subprocess.Popen(command, env=os.environ | {"RUST_LOG": "error"}) as process:
        try:
            yield process
        finally:
            process.terminate()


def job_request(server: Server, params: Json, people: int = 16, fixations: int = 60) -> Json:
    """A job on a new study of random scanpaths."""
    places = np.random.default_rng(0).uniform(0, 1000, (people, 4, fixations, 2))
    lines = [
        f"p{p},{t},task{t % 2},{x:.1f},{y:.1f}\n" for p in range(people) for t in range(4) for x, y in places[p, t]
    ]
    dataset = server.post("/datasets", files={"file": ("study.csv", "participant,trial,label,x,y\n" + "".join(lines))})
    return {"analysis": "sequence_svm", "dataset": dataset["id"], "params": params}


def all_jobs(server: Server) -> list[Json]:
    pages = [server.get("/jobs?limit=1000").json()]
    while pages[-1]["next"]:
        pages.append(server.get(f"/jobs?limit=1000&cursor={pages[-1]['next']}").json())
    return [job for page in pages for job in page["items"]]


def wait_until(reached: Callable[[], object]) -> None:
    while not reached():
        time.sleep(0.1)


def start(url: str) -> str:
    """From a small job's insertion, just before its commit, to its start."""
    figures = []
    for where, slots in (("the server's own worker", "2"), ("another process", "0")):
        with serve("--database-url", url, "--workers", slots) as server, ExitStack() as stack:
            if slots == "0":
                stack.enter_context(worker(url, core=1))
            request, waits, totals = job_request(server, SMALL), [], []
            for _ in range(100):
                time.sleep(np.random.uniform(0.01, 0.05))
                began = time.perf_counter()
                waits.append(server.post("/jobs?wait=60", json=request)["timings"]["queued_ms"])
                totals.append(1000 * (time.perf_counter() - began))
        figures.append(f"{statistics.median(waits):.1f} ms at {where} (reply in {statistics.median(totals):.1f} ms)")
    return ", ".join(figures)


def load(url: str, clients: int = 100, jobs: int = 10_000) -> str:
    """Half of the clients wait for each job, and half only submit."""
    with serve("--database-url", url) as server:
        request, memory = job_request(server, SMALL), []
        right = server.post("/jobs?wait=60", json=request)
        headers = {"Authorization": str(server.session.headers["Authorization"])}

        def client(number: int) -> list[str]:
            # Lighter than requests, which would take more of the cores than the server does.
            connection, ids = http.client.HTTPConnection(server.url.removeprefix("http://")), []

            def ask(method: str, path: str, body: str | None = None) -> Json:
                connection.request(method, f"/api/v1/{path}", body, headers)
                reply = connection.getresponse()
                answer: Json = json.load(reply)
                assert reply.status < 300, answer
                return answer

            for _ in range(jobs // clients):
                ids.append(ask("POST", "jobs?wait=600" if number % 2 else "jobs", json.dumps(request))["id"])
            for job in ids:
                assert ask("GET", f"jobs/{job}?wait=600")["result"] == right["result"]
            return ids

        began = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(client, number) for number in range(clients)]
            while not all(future.done() for future in running):
                server.forget_peak()
                time.sleep(0.5)
                memory.append(server.peak_megabytes())
        seconds, accepted = time.perf_counter() - began, [job for future in running for job in future.result()]
        stored = all_jobs(server)
    assert sorted(job["id"] for job in stored) == sorted([*accepted, right["id"]])
    assert Counter((job["state"], job["attempts"]) for job in stored) == {("succeeded", 1): jobs + 1}
    quarters = ", ".join(f"{max(quarter):.0f}" for quarter in np.array_split(memory, 4))
    return f"{jobs / seconds:.0f} jobs a second; peak memory in each quarter {quarters} MB"


def scaling(url: str, jobs: int = 12) -> str:
    """Jobs a second, from the first start to the last end, with each worker pinned to a core."""
    rates = []
    with serve("--database-url", url, "--workers", "0") as server:
        request = job_request(server, {"permutations": 199}, fixations=100)
        for workers in (1, 2):
            ids = [server.post("/jobs", json=request)["id"] for _ in range(jobs * workers)]
            with ExitStack() as stack:
                for core in range(workers):
                    stack.enter_context(worker(url, core))
                done = [server.get(f"/jobs/{job}?wait=600").json() for job in ids]
            times = [datetime.fromisoformat(job[moment]) for job in done for moment in ("started_at", "finished_at")]
            rates.append(len(done) / (max(times) - min(times)).total_seconds())
    return f"{rates[1] / rates[0]:.2f}x ({rates[0]:.2f} and {rates[1]:.2f} jobs a second)"


def recovery(url: str) -> str:
    """From a worker's SIGKILL to its job's next start, with the default lease."""
    with serve("--database-url", url, "--workers", "0") as server:
        path = f"/jobs/{server.post('/jobs', json=job_request(server, ENDLESS))['id']}"
        with worker(url, core=0) as doomed:
            wait_until(lambda: server.get(path).json()["progress"]["stage"] not in ("queued", "starting"))
            doomed.kill()
        killed = time.perf_counter()
        with worker(url, core=0):
            wait_until(lambda: server.get(path).json()["attempts"] == 2)
            return f"{time.perf_counter() - killed:.1f} s"


def fairness(url: str, backlog: int = 1000) -> str:
    """How many of one person's jobs start between another's submission and its start."""
    with serve("--database-url", url, "--workers", "0") as server:
        request, admin = job_request(server, {"permutations": 19}), dict(server.session.headers)
        for _ in range(backlog):
            server.post("/jobs", json=request)
        token = subprocess.check_output([BINARY, "user", "add", "other", "--database-url", url], text=True).strip()
        server.session.headers["Authorization"] = f"Bearer {token}"
        request = job_request(server, SMALL)
        with worker(url, core=0):
            time.sleep(2)
            own = server.post("/jobs?wait=600", json=request)
        server.session.headers.update(admin)
        begun, started = (datetime.fromisoformat(own[moment]) for moment in ("created_at", "started_at"))
        ahead = sum(
            begun < datetime.fromisoformat(job["started_at"] or own["created_at"]) < started for job in all_jobs(server)
        )
    return f"{ahead} of {backlog:,} went ahead; it waited {own['timings']['queued_ms']:.0f} ms"


def limits(url: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return "".join(f"\n  {line}" for line in exceed_each_limit(url, Path(folder)))


TRIALS: list[Callable[[str], str]] = [start, load, scaling, recovery, fairness, limits]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(trial.__name__ for trial in TRIALS))
    arguments = parser.parse_args()
    named = {trial.__name__: trial for trial in TRIALS}
    for name in arguments.trials or named:
        with database(arguments.postgres) as fresh:
            print(f"{name}: {named[name](fresh)}", flush=True)
