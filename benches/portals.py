"""Times imports beside Pooch and pandas, and a night of unchanged schedules, against a mock Zenodo on loopback."""

import hashlib
import json
import multiprocessing
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas
import pooch
import requests
from harness import Server, serve, timed
from rows import Row, Timing
from simulated import study

# The number of files in a record, and of people in each, by its id.
RECORDS = {"1": (1, 12), "2": (1, 120), "3": (10, 250), "4": (100, 250), "5": (4, 25_000), "6": (4, 250_000)}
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


@contextmanager
def portal_and_server(folder: Path) -> Iterator[tuple[str, Server]]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Zenodo) as mock:
        process = multiprocessing.get_context("fork").Process(target=mock.serve_forever, daemon=True)
        process.start()
        host = f"127.0.0.1:{mock.server_port}"
        try:
            with serve("--allow-hosts", host, "--database-url", f"sqlite://{folder}/db") as server:
                yield f"http://{host}", server
        finally:
            process.terminate()


def imports(folder: Path, scale: int) -> Iterator[Row]:
    # Made before the mock's process starts, which then has them too.
    sizes = {record: len(contents(record)[0]) for record in ("135" if scale == 1 else "246")}
    with portal_and_server(folder) as (site, server):
        for record, size in sizes.items():
            server.forget_peak()
            seconds, rows = timed(partial(with_scanlab, server, site, record))
            ours = Timing(seconds, server.peak_megabytes())
            theirs, their_rows = timed(partial(with_pooch, site, record))
            assert rows == their_rows
            files = RECORDS[record][0]
            shown = f"{files} × {size / 1000:,.0f} kB"
            remark = f"the same rows; the portal answers in {1000 * LATENCY:.0f} ms"
            yield Row("Import from a portal", shown, ours, "Pooch and pandas", theirs, remark=remark)


def night(folder: Path, scale: int) -> Iterator[Row]:
    """From one tick of all schedules to the end of the last run."""
    count = 100 * scale
    with (
        portal_and_server(folder) as (site, server),
        closing(sqlite3.connect(folder / "db", timeout=60, isolation_level=None)) as connection,
    ):
        dataset = server.post("/imports?wait=60", json={"url": f"{site}/records/1"})["result"]["dataset"]
        for _ in range(count):
            server.post("/schedules", json={"analysis": "cluster", "dataset": dataset, "params": {"k": 2}})
        for tick, outcome in enumerate(["ran", "unchanged"]):
            start = time.perf_counter()
            connection.execute("UPDATE schedules SET next_due = ?", [tick])
            while connection.execute("SELECT count(outcome) FROM runs WHERE due_at = ?", [tick]).fetchone()[0] < count:
                time.sleep(0.05)
            outcomes = connection.execute("SELECT DISTINCT outcome FROM runs WHERE due_at = ?", [tick]).fetchall()
            assert outcomes == [(outcome,)]
        ours = Timing(time.perf_counter() - start, server.peak_megabytes())
    yield Row("A night of schedules", f"{count:,}", ours, remark="all found their data unchanged")


PARTS = (imports, night)
