"""Measures `prototypes` through a real server: its errors, its speed beside NumPy, and its memory.

cargo build --release && python benches/prototypes.py {errors,speed,predict,memory,paper}
"""

import os

# The peer's CPU time is divided by the cores, which credits it with perfect scaling and no spinning threads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import gzip
import importlib.util
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean
from types import ModuleType

import numpy as np
from harness import SHARED, Json, Server, print_header, print_row, serve, timed

DATA = SHARED / "data/gestures"
TITLES = {"gds": "$1-GDS", "mmg": "MMG", "sign": "SIGN"}
KS = [1, 2, 3, 4, 5]
# The first writer of $1-GDS was a pilot.
FILTERS: dict[str, Json] = {"gds": {"participant": {"not": "s01"}}}
PEER_NAMES = {"penny_pincher": "penny", "swap": "swap-soft", "synthesis": "lvq"}


def load_peer() -> ModuleType:
    spec = importlib.util.spec_from_file_location("peer", SHARED / "peers/prototypes.py")
    assert spec and spec.loader
    sys.modules["peer"] = peer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(peer)
    return peer


def run(server: Server, name: str, dataset: str, **params: object) -> Json:
    return server.run("prototypes", dataset, {"where": FILTERS.get(name, {})} | params)


def column(job: Json, recognizer: str, method: str, field: str = "error") -> list[float]:
    rows = job["result"]["errors"]
    return [row[field] for row in rows if (row["recognizer"], row["method"]) == (recognizer, method)]


def percents(shares: list[float], digits: int = 2) -> str:
    return " / ".join(f"{100 * share:.{digits}f}" for share in shares)


def errors(options: argparse.Namespace) -> None:
    """Held-out errors of the default job at k = 1, 3 and 5, and ratios to RMHC's over k = 1 to 5."""
    methods = ["rmhc", "swap", "synthesis"]
    print_header("Data", "Recognizer", "Full set", *methods, "swap ÷ rmhc", "synthesis ÷ rmhc")
    ratios: list[list[float]] = []
    with serve() as server:
        for name in options.data:
            dataset = server.upload(DATA / f"{name}.csv.gz")
            job = run(server, name, dataset, seed=options.seed, max_rotation=options.max_rotation)
            for recognizer in ("protractor", "penny_pincher"):
                full, *found = (column(job, recognizer, method) for method in ["full", *methods])
                ratios.append([geometric_mean(own) / geometric_mean(found[0]) for own in found[1:]])
                cells = [percents(own[::2]) for own in [full, *found]] + [f"{ratio:.2f}" for ratio in ratios[-1]]
                print_row([TITLES[name], recognizer, *cells])
    print_row(["All", *[""] * 5, *(f"{geometric_mean(own):.2f}" for own in zip(*ratios, strict=True))])


@contextmanager
def plain_csv(name: str, every: int = 1, most: int | None = None) -> Iterator[Path]:
    """A data set without its pilot, unzipped, and thinned to every nth gesture."""
    header, *lines = gzip.decompress((DATA / f"{name}.csv.gz").read_bytes()).splitlines(keepends=True)
    rows = (line for line in lines if b",s01," not in line)
    gestures = (b"".join(points) for _, points in itertools.groupby(rows, lambda line: line.partition(b",")[0]))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.csv"
        path.write_bytes(header + b"".join(itertools.islice(gestures, 0, most and most * every, every)))
        yield path


def speed(options: argparse.Namespace) -> None:
    """Five folds at k = 1 to 5: on a dataset that is already read, and from the file's bytes."""
    peer, cores = load_peer(), len(os.sched_getaffinity(0))
    print_header(
        "Data", "Recognizer", "Method", "NumPy", "Scanlab", "Ratio", "With reading", "In CPU time", "Errors (%)"
    )
    for name in options.data:
        with plain_csv(name, options.every) as path, serve() as server:
            start = time.process_time()
            data = peer.read_csv(path, [])
            reading = (time.process_time() - start) / cores
            start = time.perf_counter()
            dataset = server.upload(path)
            uploading = time.perf_counter() - start
            for recognizer, method in itertools.product(("penny_pincher", "protractor"), options.methods):
                settings = argparse.Namespace(
                    recognizer=PEER_NAMES.get(recognizer, recognizer),
                    methods=[PEER_NAMES.get(method, method)],
                    csv=path,
                    k=KS,
                    split="writers",
                    folds=5,
                    repeats=None,
                    max_train=None,
                    points=16,
                    evaluations=2000,
                    power=12.0,
                    seed=0,
                )
                start = time.process_time()
                records = [record for record in peer.evaluate(data, settings) if record["k"]]
                theirs = (time.process_time() - start) / cores
                params = {"recognizers": recognizer, "methods": method, "max_rotation": "invariant"}
                work, before = partial(server.run, "prototypes", dataset, params), cpu_seconds(server)
                ours, job = min((timed(work, 1) for _ in range(3)), key=lambda timing: timing[0])
                busy = (cpu_seconds(server) - before) / 3 / cores
                error = sum(record["errors"] for record in records) / sum(record["tested"] for record in records)
                times = [f"{theirs:.2f} s", f"{ours:.3f} s"]
                ratios = [f"{theirs / ours:.1f}x", f"{(theirs + reading) / (ours + uploading):.1f}x"]
                ratios.append(f"{theirs / busy:.1f}x")
                both = percents([error, mean(column(job, recognizer, method))])
                print_row([f"{TITLES[name]} ({len(data.labels)})", recognizer, method, *times, *ratios, both])


def predict(options: argparse.Namespace) -> None:
    """One call with 1,000 gestures, beside NumPy's read, resample and product on the same prototypes."""
    peer = load_peer()

    def with_numpy(path: Path, templates: object) -> list[int]:
        queries = peer.features(peer.read_csv(path, []).paths, "penny", 16)
        return list(peer.similarity(templates, queries, "penny").argmax(axis=0))

    def with_scanlab(server: Server, job: Json, path: Path) -> list[int]:
        reply = server.post(f"/jobs/{job['id']}/predict", files={"file": (path.name, path.read_bytes())})
        return [answer["prototype"] for answer in reply["predictions"]]

    print_header("Data", "NumPy", "Scanlab", "Ratio", "Equal answers")
    for name in options.data:
        with plain_csv(name, 4, 1000) as path, serve() as server:
            job = server.run("prototypes", server.upload(path), {"recognizers": "penny_pincher", "k": 5})
            export = server.session.get(f"{server.url}/api/v1/jobs/{job['id']}/artifacts/prototypes.json").json()
            vectors = np.array([prototype["vector"] for prototype in export["prototypes"]], np.float32)
            theirs, expected = timed(partial(with_numpy, path, vectors.view(np.complex64)), 15)
            ours, answers = timed(partial(with_scanlab, server, job, path), 15)
            times = [f"{1000 * seconds:.1f} ms" for seconds in (theirs, ours)]
            print_row([TITLES[name], *times, f"{theirs / ours:.1f}x", np.sum(np.equal(expected, answers))])


def memory(options: argparse.Namespace) -> None:
    """The server's peak over its whole life: upload, then one job at k = 5 with both default recognizers."""
    print_header("Data", "Method", "Job", "Peak after upload", "Peak")
    for name, method in itertools.product(options.data, options.methods):
        with serve() as server:
            dataset = server.upload(DATA / f"{name}.csv.gz")
            before = server.peak_megabytes()
            seconds = run(server, name, dataset, methods=method, k=5)["timings"]["run_ms"] / 1000
            print_row(
                [TITLES[name], method, f"{seconds:.1f} s", f"{before:.0f} MB", f"{server.peak_megabytes():.0f} MB"]
            )


def cpu_seconds(server: Server) -> float:
    user, system = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def paper(options: argparse.Namespace) -> None:
    """The experiment of Pittman, Taranta and LaViola (2016), on random splits. Cells hold k = 1, 3 and 5."""
    names = ["Splits", "Full set", "Random", "RMHC", "GA", "Reduction, RMHC", "Reduction, GA"]
    print_header("Data", "Recognizer", *names, "Memory saved", "Time saved", "CPU")
    with serve() as server:
        for name in options.data:
            dataset = server.upload(DATA / f"{name}.csv.gz")
            for recognizer in options.recognizers:
                before = cpu_seconds(server)
                design = {"recognizers": recognizer, "split": "random", "max_rotation": options.max_rotation}
                job = run(server, name, dataset, methods=["rmhc", "ga"], repeats=options.repeats, **design)
                spent = cpu_seconds(server) - before
                # A job times the set that it recommends, so this one is given no choice.
                timings = run(server, name, dataset, methods="random", k=5, max_train=100, **design)["timings"]
                cells = [percents(column(job, recognizer, method)[::2]) for method in ("full", "random", "rmhc", "ga")]
                cells += [percents(column(job, recognizer, m, "error_reduction")[::2], 0) for m in ("rmhc", "ga")]
                saved = [column(job, recognizer, "rmhc", "memory_reduction")[-1], timings["recognition_time_reduction"]]
                cells += [percents([share], 1) for share in saved]
                print_row([TITLES[name], recognizer, 5 * options.repeats, *cells, f"{spent:.0f} s"])


def main() -> None:
    parts = {part.__name__: part for part in (errors, speed, predict, memory, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", nargs="+", choices=TITLES)
    parser.add_argument("--methods", nargs="+", default=["rmhc", "ga", "swap", "synthesis"], help="speed, memory")
    parser.add_argument("--every", type=int, default=1, help="speed: use every nth gesture")
    parser.add_argument("--seed", type=int, default=0, help="errors")
    parser.add_argument("--max-rotation", type=float, help="errors, paper: by default chosen on the training set")
    parser.add_argument("--recognizers", nargs="+", default=["protractor", "n_protractor", "penny_pincher"])
    parser.add_argument("--repeats", type=int, default=1, help="paper: repeats of five folds")
    options = parser.parse_args()
    # The peer's matrices of all pairs would take 6 GB on SIGN.
    options.data = options.data or {"speed": ["gds", "mmg"], "memory": ["sign"]}.get(options.part, list(TITLES))
    parts[options.part](options)


if __name__ == "__main__":
    main()
