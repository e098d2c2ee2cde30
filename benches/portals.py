"""Times imports beside Pooch and pandas, and a night of unchanged schedules, against a mock Zenodo on loopback.

It needs `pip install requests pooch pandas`.
"""

import hashlib
import json
import multiprocessing
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas
import pooch
import requests
from harness import Server, print_header, print_row, serve, timed
from simulated import study

# A record's id gives its number of files, and of people in each.
RECORDS = {"1": (1, 12), "2": (100, 250), "3": (4, 250_000)}
LATENCY = 0.02


@cache
def contents(record: str) -> tuple[bytes, str]:
    data = study(RECORDS[record][1])
    return data, f"md5:{hashlib.md5(data).hexdigest()}"


class Zenodo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        time.sleep(LATENCY)
        record, *rest = self.path.split("/")[3:]
        body, checksum = contents(record)
        if rest == ["files"]:
            entries = [{"key": f"{n}.csv", "size": len(body), "checksum": checksum} for n in range(RECORDS[record][0])]
            body = json.dumps({"entries": entries}).encode()
        elif rest[-1:] != ["content"]:
            body = json.dumps({"id": record, "metadata": {"title": "A simulated study"}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def with_scanlab(server: Server, site: str, record: str) -> int:
    return int(server.post("/imports?wait=300", json={"url": f"{site}/records/{record}"})["result"]["summary"]["rows"])


def with_pooch(site: str, record: str) -> int:
    base = f"{site}/api/records/{record}"
    requests.get(base)
    with tempfile.TemporaryDirectory() as folder:
        paths = [
            pooch.retrieve(f"{base}/files/{entry['key']}/content", entry["checksum"], entry["key"], folder)
            for entry in requests.get(f"{base}/files").json()["entries"]
        ]
        return len(pandas.concat(map(pandas.read_csv, paths)))


def night(server: Server, site: str, database: Path, count: int) -> float:
    """Seconds from one tick of `count` schedules to the end of the last run."""
    dataset = server.post("/imports?wait=60", json={"url": f"{site}/records/1"})["result"]["dataset"]
    for _ in range(count):
        server.post("/schedules", json={"analysis": "cluster", "dataset": dataset, "params": {"k": 2}})
    with closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as connection:
        for tick, outcome in enumerate(["ran", "unchanged"]):
            start = time.perf_counter()
            connection.execute("UPDATE schedules SET next_due = ?", [tick])
            while connection.execute("SELECT count(outcome) FROM runs WHERE due_at = ?", [tick]).fetchone()[0] < count:
                time.sleep(0.05)
            assert connection.execute("SELECT DISTINCT outcome FROM runs WHERE due_at = ?", [tick]).fetchall() == [
                (outcome,)
            ]
    return time.perf_counter() - start


def main() -> None:
    pooch.get_logger().setLevel("WARNING")
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Zenodo)
    for record in RECORDS:
        contents(record)
    multiprocessing.get_context("fork").Process(target=mock.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{mock.server_port}"
    site = f"http://{host}"
    with (
        tempfile.TemporaryDirectory() as folder,
        serve("--allow-hosts", host, "--database-url", f"sqlite://{folder}/db") as server,
    ):
        print_header("Files", "MB", "Scanlab (s)", "Pooch and pandas (s)", "Ratio")
        for record, (count, _) in RECORDS.items():
            ours, rows = timed(partial(with_scanlab, server, site, record))
            theirs, their_rows = timed(partial(with_pooch, site, record))
            assert rows == their_rows
            size = count * len(contents(record)[0]) / 1e6
            print_row([count, f"{size:.3g}", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"])
        print(f"\n1,000 unchanged schedules: {night(server, site, Path(folder) / 'db', 1000):.1f} s")


if __name__ == "__main__":
    main()
