"""Times figures beside Matplotlib, and pages and lists among many jobs: at rest, and with every core busy."""

import io
import sqlite3
import statistics
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
from harness import Json, Server, serve, timed
from matplotlib.figure import Figure
from PIL import Image
from rows import Row, Timing
from sequence_svm import FRAME, Study, generate

ENDLESS = {"model": "best_cell", "permutations": 9999}
REQUESTS = 100
# As people click: a server that has just slept must win a core back from the jobs.
PAUSE_SECONDS = 0.004


def draw_sweep(figure: Figure, job: Json) -> None:
    encodings = pd.DataFrame(job["result"]["sweep"]).groupby("encoding")
    for panel, (encoding, cells) in enumerate(encodings, 1):
        axes = figure.add_subplot(2, 4, panel, title=encoding, xlabel="N-gram length", ylabel="Alphabet size")
        image = axes.imshow(cells.pivot(index="alphabet", columns="ngram", values="accuracy"), aspect="auto")
    figure.colorbar(image, ax=figure.axes, label="Cross-validated accuracy")


def draw_scanpath(figure: Figure, fixations: pd.DataFrame) -> None:
    axes = figure.add_subplot(xlim=(0, FRAME[0]), ylim=(FRAME[1], 0), xlabel="x", ylabel="y", aspect="equal")
    axes.plot(fixations["x"], fixations["y"], linewidth=0.5)
    axes.scatter(fixations["x"], fixations["y"], fixations["duration_ms"] / 5, fixations["onset_ms"], alpha=0.6)


def figures(folder: Path, scale: int) -> Iterator[Row]:
    """Matplotlib draws the same numbers at the same size, with fewer labels."""
    path = generate(folder / "study.csv", Study(10, 2, 750 * scale))
    first = pd.read_csv(path).query("participant == 'p000' and trial == 0")
    with serve() as server:
        dataset = server.upload(path)
        roi = server.run("roi", dataset, {"frame": FRAME, "where": {"participant": "p000", "stimulus": "s0"}})
        drawings = [(roi, "scanpath", f"{len(first):,} fixations", partial(draw_scanpath, fixations=first))]
        if scale == 1:
            svm = server.run("sequence_svm", dataset, {"frame": FRAME, "permutations": 0})
            drawings.append((svm, "sweep", "1,750 cells", partial(draw_sweep, job=svm)))
        for job, name, size, draw in drawings:
            width, height = Image.open(io.BytesIO(server.artifact(job, f"{name}.png"))).size
            for ending in ("png", "svg"):
                server.forget_peak()
                seconds, _ = timed(partial(server.artifact, job, f"{name}.{ending}"), 9, 1)
                theirs, _ = timed(partial(with_matplotlib, draw, width, height, ending), 5, 1)
                ours = Timing(seconds, server.peak_megabytes())
                yield Row(f"Figure `{name}.{ending}`", size, ours, "Matplotlib", theirs)


def with_matplotlib(draw: Callable[[Figure], None], width: int, height: int, ending: str) -> None:
    figure = Figure((width / 200, height / 200), dpi=200)
    draw(figure)
    figure.savefig(io.BytesIO(), format=ending)


def copy_job(database: Path, job: str, copies: int) -> None:
    """Older twins of a finished job, without their results."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        row = connection.execute("SELECT * FROM jobs WHERE id = ?", [uuid.UUID(job).bytes]).fetchone()
        twins = ((number.to_bytes(16), *row[1:]) for number in range(copies))
        connection.executemany(f"INSERT INTO jobs VALUES ({', '.join('?' * len(row))})", twins)


def slow_seconds(server: Server, path: str) -> float:
    """The 95th percentile."""
    times = []
    for _ in range(REQUESTS):
        time.sleep(PAUSE_SECONDS)
        seconds, reply = timed(partial(server.session.get, server.url + path, allow_redirects=False), 1)
        assert reply.status_code == 200, f"{path}: {reply.status_code}"
        times.append(seconds)
    return statistics.quantiles(times, n=20)[-1]


def pages(folder: Path, scale: int) -> Iterator[Row]:
    jobs = 10_000 * scale
    with serve("--demo", "--database-url", f"sqlite://{folder}/db") as server:
        server.sign_in()
        while any(job["state"] in ("queued", "running") for job in server.get("/jobs").json()["items"]):
            time.sleep(0.1)
        job = server.get("/jobs?analysis=sequence_svm").json()["items"][0]
        copy_job(folder / "db", job["id"], jobs)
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
        idle = {}
        for name, path in paths.items():
            server.forget_peak()
            idle[name] = Timing(slow_seconds(server, path), server.peak_megabytes())
        running = server.post("/jobs", json={"analysis": "sequence_svm", "dataset": job["dataset"], "params": ENDLESS})
        time.sleep(0.5)
        for name, path in paths.items():
            slowing = slow_seconds(server, path) / idle[name].http
            shown = f"{slowing:.1f}x" if slowing <= 3 else f"**{slowing:.1f}x**"
            yield Row(name, f"{jobs:,} jobs", idle[name], remark=f"{shown} as long when busy")
        assert server.post(f"/jobs/{running['id']}/cancel")["state"] == "cancelled", "the job ended too soon"


PARTS = (figures, pages)
