"""How quick pages and API reads stay: among 100,000 jobs, and with every core busy on jobs.

python benches/web.py [--jobs 100000] [--requests 200]
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

from harness import Server, print_header, print_row, serve

ENDLESS = {"model": "best_cell", "permutations": 9999}
# As people click: a server that has just slept must win a core back from the jobs.
PAUSE_SECONDS = 0.004


def sign_in(server: Server) -> None:
    me = server.session.get(f"{server.url}/api/v1/me").json()
    key = server.post(f"/users/{me['id']}/link")["link"].split("key=")[1]
    server.session.post(f"{server.url}/welcome", data={"key": key, "later": "yes"}).raise_for_status()


def copy_job(database: Path, job: str, copies: int) -> None:
    """Older twins of a finished job, without their results."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        row = connection.execute("SELECT * FROM jobs WHERE id = ?", [uuid.UUID(job).bytes]).fetchone()
        twins = ((number.to_bytes(16), *row[1:]) for number in range(copies))
        connection.executemany(f"INSERT INTO jobs VALUES ({', '.join('?' * len(row))})", twins)


def slow_milliseconds(server: Server, path: str, requests: int) -> float:
    """The 95th percentile."""
    times = []
    for _ in range(requests):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        reply = server.session.get(server.url + path, allow_redirects=False)
        times.append(1000 * (time.perf_counter() - start))
        if reply.status_code != 200:
            raise RuntimeError(f"{path}: {reply.status_code}")
    return statistics.quantiles(times, n=20)[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serve("--demo", "--database-url", f"sqlite://{folder}/db") as server:
        sign_in(server)
        job = server.session.get(f"{server.url}/api/v1/jobs?analysis=sequence_svm").json()["items"][0]
        copy_job(Path(folder, "db"), job["id"], arguments.jobs)
        paths = {
            "The first page": "/",
            "The list of jobs": "/jobs",
            "A search that matches no job": "/jobs?search=simulated&state=failed",
            "A dataset": f"/datasets/{job['dataset']}",
            "A form": f"/datasets/{job['dataset']}/analyses/sequence_svm",
            "A report": f"/jobs/{job['id']}",
            "API: a page of jobs": "/api/v1/jobs",
            "API: a job": f"/api/v1/jobs/{job['id']}",
            "API: a figure": f"/api/v1/jobs/{job['id']}/artifacts/confusion.svg",
        }
        idle = [slow_milliseconds(server, path, arguments.requests) for path in paths.values()]
        running = server.post("/jobs", json={"analysis": "sequence_svm", "dataset": job["dataset"], "params": ENDLESS})
        time.sleep(1)
        busy = [slow_milliseconds(server, path, arguments.requests) for path in paths.values()]
        if server.post(f"/jobs/{running['id']}/cancel")["state"] != "cancelled":
            raise RuntimeError("the job ended before the measurement did")
    print_header("Request", "Idle (ms)", "Busy (ms)", "Ratio")
    for name, at_rest, at_work in zip(paths, idle, busy, strict=True):
        print_row([name, f"{at_rest:.1f}", f"{at_work:.1f}", f"{at_work / at_rest:.1f}"])


if __name__ == "__main__":
    main()
