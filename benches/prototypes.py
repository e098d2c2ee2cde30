"""Times `prototypes`, its `predict` and the readers of gestures beside NumPy."""

import argparse
import importlib.util
import itertools
import sys
import time
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import mean
from types import ModuleType
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from harness import CORES, SHARED, serve, timed
from interfaces import time_job, time_prediction, time_upload
from prototype_errors import DATA, TITLES, column
from rows import Row, Timing
from threadpoolctl import threadpool_limits

CLASSES, WRITERS, FOLDS = 16, 10, 5
TARGETS = {"rmhc": 10, "ga": 10, "swap": 3, "synthesis": 3}
PEER_NAMES = {"penny_pincher": "penny", "swap": "swap-soft", "synthesis": "lvq"}


@cache
def load_peer() -> ModuleType:
    spec = importlib.util.spec_from_file_location("peer", SHARED / "peers/prototypes.py")
    assert spec and spec.loader
    sys.modules["peer"] = peer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(peer)
    return peer


def generate(path: Path, gestures: int) -> Path:
    """Smooth curves of 64 points, bent by the writer and again in each drawing. A tenth are drawn backwards."""
    random = np.random.default_rng(gestures)
    number, waves = np.arange(gestures), np.arange(1, 7)
    label, writer = number % CLASSES, number // CLASSES % WRITERS

    def bends(*shape: int) -> Any:
        return random.normal(size=(*shape, len(waves), 2)) @ [1, 1j] / waves

    weights = bends(CLASSES)[label] + 0.25 * bends(CLASSES, WRITERS)[label, writer] + 0.25 * bends(gestures)
    curves = 100 * weights @ np.cos(np.outer(waves, np.linspace(0, np.pi, 64)))
    points = np.where(random.random((gestures, 1)) < 0.1, curves[:, ::-1], curves).ravel() + 600 + 600j
    names = {"gesture_id": number, "participant": np.char.mod("w%d", writer), "label": np.char.mod("c%d", label)}
    table = pd.DataFrame(names | {"speed": "medium", "stroke": 0}).loc[number.repeat(64)]
    times = np.tile(16 * np.arange(64), gestures)
    table.assign(x=points.real.astype(int), y=points.imag.astype(int), t=times).to_csv(path, index=False)
    return path


def with_numpy(data: Any, recognizer: str, method: str, folds: int) -> tuple[float, float]:
    """The peer's seconds for five folds at k = 1 to 5, of which it runs the first `folds`, and its mean error.

    Its CPU time is divided by the cores, which credits it with perfect scaling and no spinning threads.
    """
    recognizer, method = (PEER_NAMES.get(name, name) for name in (recognizer, method))
    design = {"k": [1, 2, 3, 4, 5], "split": "writers", "folds": FOLDS, "repeats": folds, "max_train": None, "seed": 0}
    settings = argparse.Namespace(
        recognizer=recognizer, methods=[method], csv=Path(), points=16, evaluations=2000, power=12.0, **design
    )
    with threadpool_limits(1):
        start = time.process_time()
        load_peer().features(data.paths, recognizer, settings.points)
        once = time.process_time() - start
        records = [record for record in load_peer().evaluate(data, settings) if record["k"]]
        in_folds = time.process_time() - start - 2 * once
    error = sum(record["errors"] for record in records) / sum(record["tested"] for record in records)
    return (once + in_folds * FOLDS / folds) / CORES, error


def compare(path: Path, title: str) -> Iterator[Row]:
    data = load_peer().read_csv(path, [])
    is_small = len(data.labels) < 2000
    with serve() as server:
        dataset = server.upload(path)
        for method, recognizer in itertools.product(TARGETS, ("penny_pincher", "protractor")):
            params = {"recognizers": recognizer, "methods": method, "max_rotation": "invariant"}
            ours, job = time_job(server, "prototypes", dataset, params, everywhere=is_small)
            seconds, error = with_numpy(data, recognizer, method, FOLDS if is_small else 1)
            remark = f"errors {mean(column(job, recognizer, method)):.1%} and {error:.1%}"
            remark += "" if is_small else "; peer on one fold"
            size = f"{len(data.labels):,} {title}"
            yield Row(f"`{method}`, {recognizer}", size, ours, "NumPy", seconds, TARGETS[method], remark)


def generated(folder: Path, scale: int) -> Iterator[Row]:
    return compare(generate(folder / "gestures.csv", 960 * scale), "gestures")


def recorded(folder: Path, scale: int) -> Iterator[Row]:
    """How much a search can skip depends on how people really draw."""
    for name in ("gds", "mmg") if scale == 1 else ():
        table = pd.read_csv(DATA / f"{name}.csv.gz", keep_default_na=False)
        table[table["participant"] != "s01"].to_csv(folder / "gestures.csv", index=False)
        yield from compare(folder / "gestures.csv", f"of {TITLES[name]}")


def memory(folder: Path, scale: int) -> Iterator[Row]:
    """The peer's matrices of all pairs would take 6 GB here."""
    if scale == 1:
        with serve() as server:
            dataset = server.upload(DATA / "sign.csv.gz")
            params = {"methods": [*TARGETS, "k_medoids"], "k": 5, "folds": 2}
            seconds, _ = timed(partial(server.run, "prototypes", dataset, params), 1)
            ours = Timing(seconds, server.peak_megabytes())
        yield Row("Five methods, k = 5, two folds", "33,154 of SIGN", ours, remark="the peak includes the upload")


def predict(folder: Path, scale: int) -> Iterator[Row]:
    """Beside NumPy's read, resample and product on the same prototypes."""
    peer, path = load_peer(), generate(folder / "gestures.csv", 1000 * scale)
    with serve() as server:
        params = {"recognizers": "penny_pincher", "methods": "rmhc", "k": 5}
        job = server.run("prototypes", server.upload(path), params)
        ours, answers = time_prediction(server, job, path)
        export = server.get(f"/jobs/{job['id']}/artifacts/prototypes.json").json()
    templates = np.array([prototype["vector"] for prototype in export["prototypes"]], np.float32).view(np.complex64)

    def nearest() -> Any:
        queries = peer.features(peer.read_csv(path, []).paths, "penny", 16)
        return peer.similarity(templates, queries, "penny").argmax(axis=0)

    seconds, expected = timed(nearest, 15, 1)
    equal = np.mean(expected == [answer["prototype"] for answer in answers])
    assert equal > 0.99, "the nearest prototypes differ from NumPy's"
    yield Row("`predict`, prototypes", f"{len(answers):,} gestures", ours, "NumPy", seconds, 2, f"{equal:.1%} equal")


def readers(folder: Path, scale: int) -> Iterator[Row]:
    path, logs = generate(folder / "gestures.csv", 4800 * scale), folder / "logs.zip"
    ours, reply = time_upload(path)
    seconds, data = timed(partial(load_peer().read_csv, path, []), 3, 1)
    assert reply["summary"]["gestures"] == len(data.paths)
    yield Row("Upload gestures, CSV", f"{len(data.paths):,} gestures", ours, "NumPy", seconds)

    with zipfile.ZipFile(logs, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, curve in enumerate(data.paths[: 960 * scale]):
            name, writer = f"{chr(97 + data.labels[number])}{number}", data.writers[number]
            points = (f'<Point X="{at.real:.0f}" Y="{at.imag:.0f}" T="{16 * n}" />\n' for n, at in enumerate(curve))
            log = f'<Gesture Name="{name}" Subject="{writer}" Speed="fast">\n{"".join(points)}</Gesture>'
            archive.writestr(f"s{writer}/fast/{name}.xml", log)

    def with_element_tree() -> list[Any]:
        with zipfile.ZipFile(logs) as archive:
            roots = (ElementTree.fromstring(archive.read(name)) for name in archive.namelist())
            return [np.array([[float(point.attrib[axis]) for axis in "XYT"] for point in root]) for root in roots]

    ours, reply = time_upload(logs)
    seconds, curves = timed(with_element_tree, 3, 1)
    assert reply["summary"]["gestures"] == len(curves)
    yield Row("Upload gestures, zip of XML", f"{len(curves):,} gestures", ours, "ElementTree", seconds)


PARTS = (generated, recorded, memory, predict, readers)
