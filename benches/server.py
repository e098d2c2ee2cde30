"""What the server itself costs: around a small job, and for a large upload.

python benches/server.py [--database-url postgres://...] [--megabytes 500]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Server, print_header, print_row, serve

HEADER = "participant,trial,stimulus,label,x,y,onset_ms,duration_ms\n"
SMALL_JOB = {"model": "best_cell", "encodings": ["amplitude"], "permutations": 0}


def write_fixations(path: Path, people: int, trials: int, fixations: int) -> None:
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(HEADER)
        for person in range(people):
            for trial in range(trials):
                start = f"person{person},{trial},scene{trial}.png,task{(person + trial) % 2}"
                places = random.uniform(0, 1000, (fixations, 2)).tolist()
                durations = random.integers(80, 600, fixations)
                rows = zip(places, durations.cumsum().tolist(), durations.tolist(), strict=True)
                file.writelines(f"{start},{x:.1f},{y:.1f},{end - span},{span}\n" for (x, y), end, span in rows)


def time_small_job(server: Server, path: Path) -> None:
    request = {"analysis": "sequence_svm", "dataset": server.upload(path), "params": SMALL_JOB}
    rows = []
    for _ in range(100):
        start = time.perf_counter()
        reply = server.session.post(f"{server.url}/api/v1/jobs?wait=60", json=request)
        total = 1000 * (time.perf_counter() - start)
        timings = reply.json()["timings"]
        rows.append((total, timings["run_ms"], timings["queued_ms"], total - timings["run_ms"]))
    print_header("Request to reply, ms", "Running, ms", "Queued, ms", "All but running, ms")
    print_row([f"{statistics.median(column):.1f}" for column in zip(*rows, strict=True)])


def time_upload(server: Server, path: Path) -> None:
    """With curl, as requests would first build the whole body in memory."""
    token = f"Authorization: {server.session.headers['Authorization']!s}"
    command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-H", token, "-F", f"file=@{path}"]
    start = time.perf_counter()
    dataset = json.loads(subprocess.check_output([*command, f"{server.url}/api/v1/datasets"]))
    seconds = time.perf_counter() - start
    print_header("File, MB", "Rows", "Request to reply, s", "Server's peak memory, MB")
    megabytes = round(path.stat().st_size / 1e6)
    print_row([megabytes, dataset["summary"]["rows"], f"{seconds:.2f}", round(server.peak_megabytes())])
    server.session.delete(f"{server.url}/api/v1/datasets/{dataset['id']}").raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", default="sqlite://scanlab.db")
    parser.add_argument("--megabytes", type=int, default=500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        write_fixations(small, people=24, trials=2, fixations=750)
        write_fixations(large, people=2 * arguments.megabytes, trials=20, fixations=475)
        with serve("--database-url", arguments.database_url) as server:
            time_small_job(server, small)
            print()
            time_upload(server, large)


if __name__ == "__main__":
    main()
