"""Times `classify` and `cluster` beside scikit-learn and scikit-learn-intelex, on the same cores.

Usage: python benches/tables.py [JOB ...] [--peer scikit-learn|intelex]

Needs the packages in ../shared/peers/requirements.txt, and scikit-learn-intelex. Scanlab is timed from request to
reply, which includes storing its artifacts and a model fitted to all rows. The peers have their data in memory,
except in the jobs that start from a file.
"""

import argparse
import io
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import sklearn
import sklearn.cluster
import sklearn.svm
import sklearnex
import sklearnex.cluster
import sklearnex.svm
from harness import SHARED, Json, Server, print_header, print_row, serve, timed
from PIL import Image
from skimage.feature import hog
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

DATA = SHARED / "data/tables"
PEERS = {"scikit-learn": sklearn, "intelex": sklearnex}
CORES = len(os.sched_getaffinity(0))
AS_IN_SCIKIT_LEARN = {
    "kernels": ["rbf"],
    "scale": "none",
    "fold_column": "fold",
    "probability": False,
    "class_weight": "none",
    "permutations": 0,
}


@dataclass
class Job:
    """Both sides give the same kind of answer: rows right, or an inertia."""

    title: str
    ours: Callable[[], float]
    peer: Callable[[ModuleType], float]


def answer(server: Server, analysis: str, dataset: str, params: Json) -> float:
    result = server.run(analysis, dataset, params)["result"]
    return float(result["right" if analysis == "classify" else "inertia"])


def rows_right(library: ModuleType, model: Any, x: Any, y: Any, folds: Any) -> float:
    # intelex uses every core in each fit, and scikit-learn needs a process for each.
    processes = CORES if library is sklearn else 1
    params = {"groups": folds} if isinstance(model, GridSearchCV) else None
    splits = list(LeaveOneGroupOut().split(x, y, folds))
    return float((cross_val_predict(model, x, y, cv=splits, n_jobs=processes, params=params) == y).sum())


def read_table(name: str, label: str) -> tuple[Any, Any, Any]:
    table = pd.read_csv(DATA / name)
    x = np.ascontiguousarray(table.drop(columns=[label, "fold"]).to_numpy(dtype=float))
    return x, pd.factorize(table[label], sort=True)[0], table["fold"].to_numpy()


def letter_svm(server: Server, multiclass: str) -> Iterator[Job]:
    data = read_table("letter.csv", "letter")

    def peer(library: ModuleType) -> float:
        model = library.svm.SVC(C=10, gamma=0.05, cache_size=500)
        return rows_right(library, OneVsRestClassifier(model) if multiclass == "one_vs_rest" else model, *data)

    params = AS_IN_SCIKIT_LEARN | {"label": "letter", "c": 10, "gamma": 0.05, "multiclass": multiclass}
    ours = partial(answer, server, "classify", server.upload(DATA / "letter.csv"), params)
    yield Job(f"RBF SVM on letter, {multiclass}", ours, peer)


def search(library: ModuleType, grid: dict[str, list[float]]) -> GridSearchCV:
    return GridSearchCV(library.svm.SVC(), {"C": grid["c"], "gamma": grid["gamma"]}, cv=LeaveOneGroupOut())


def digits_search(server: Server) -> Iterator[Job]:
    data, grid = read_table("digits.csv", "digit"), {"c": [1.0, 10.0, 100.0], "gamma": [0.0002, 0.001, 0.004]}
    params = AS_IN_SCIKIT_LEARN | grid | {"label": "digit", "multiclass": "one_vs_one"}
    ours = partial(answer, server, "classify", server.upload(DATA / "digits.csv"), params)
    yield Job("Nested search on digits", ours, lambda library: rows_right(library, search(library, grid), *data))


def faces_search(server: Server) -> Iterator[Job]:
    with zipfile.ZipFile(DATA / "faces.zip") as archive:
        manifest = pd.read_csv(archive.open("manifest.csv"))
        grey = np.array([Image.open(io.BytesIO(archive.read(name))) for name in manifest["file"]]) / 255
    labels, folds = pd.factorize(manifest["label"], sort=True)[0], manifest["fold"].to_numpy()
    dataset, grid = server.upload(DATA / "faces.zip"), {"c": [1.0, 10.0, 100.0], "gamma": [0.005, 0.02, 0.08]}

    def peer(features: str, library: ModuleType) -> float:
        small = grey.reshape(-1, 64, 2, 64, 2).mean(axis=(2, 4))
        x = np.array([hog(one, 9, (8, 8), (2, 2)) if features == "hog" else one.ravel() for one in small])
        return rows_right(library, search(library, grid), x, labels, folds)

    for features in ("pixels", "hog"):
        ours = partial(answer, server, "classify", dataset, AS_IN_SCIKIT_LEARN | grid | {"features": features})
        yield Job(f"Nested search on faces, {features}", ours, partial(peer, features))


def inertia(x: Any, k: int, library: ModuleType) -> float:
    return float(library.cluster.KMeans(k, n_init=10, random_state=0).fit(x).inertia_)


def letter_k_means(server: Server) -> Iterator[Job]:
    ours = partial(answer, server, "cluster", server.upload(DATA / "letter.csv"), {"k": 26, "scale": "none"})
    yield Job("k-means on letter, k = 26", ours, partial(inertia, read_table("letter.csv", "letter")[0], 26))


def million_k_means(server: Server) -> Iterator[Job]:
    for shape, spread in (("apart", 1.0), ("overlapping", 5.0)):
        x = make_blobs(1_000_000, 8, centers=10, cluster_std=spread, random_state=0)[0].round(3)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "blobs.csv"
            pd.DataFrame(x).add_prefix("f").to_csv(path, index=False)
            ours = partial(answer, server, "cluster", server.upload(path), {"k": 10, "scale": "none"})
        yield Job(f"k-means on a million rows of 8, 10 blobs {shape}", ours, partial(inertia, x, 10))


def tate(server: Server) -> Iterator[Job]:
    path, params = DATA / "tate.csv.gz", {"preset": "artwork", "label": "motive", "ablation": False}
    planned = server.run("cluster", server.upload(DATA / "tate-json-sample.zip"), {"preset": "artwork"})["params"]
    lists = [frozenset(planned[name]) for name in ("portrait_keywords", "landscape_keywords")]
    word = re.compile(r"[^\W\d_]+")

    def peer(library: ModuleType) -> float:
        works = pd.read_csv(path, usecols=["title", "width", "height", "motive"], dtype=str).dropna()
        ratio = pd.to_numeric(works["width"], errors="coerce") / pd.to_numeric(works["height"], errors="coerce")
        plausible = ratio.between(0.2, 5)
        titles = [word.findall(title.lower()) for title in works["title"][plausible]]
        found = [[not keywords.isdisjoint(title) for title in titles] for keywords in lists]
        return inertia(np.column_stack([0.5 + np.log(ratio[plausible]) / np.log(25), *found]), 3, library)

    def ours() -> float:
        # The server remembers files, so each upload gets a new time stamp in its gzip header.
        packed = path.read_bytes()
        with tempfile.TemporaryDirectory() as folder:
            fresh = Path(folder) / path.name
            fresh.write_bytes(packed[:4] + os.urandom(4) + packed[8:])
            return answer(server, "cluster", server.upload(fresh), params)

    yield Job("Tate, from file to clusters", ours, peer)


JOBS: dict[str, Callable[[Server], Iterator[Job]]] = {
    "letter-pairs": partial(letter_svm, multiclass="one_vs_one"),
    "letter-rest": partial(letter_svm, multiclass="one_vs_rest"),
    "digits": digits_search,
    "faces": faces_search,
    "letter-k-means": letter_k_means,
    "million": million_k_means,
    "tate": tate,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time classify and cluster beside scikit-learn.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--peer", choices=PEERS, action="append", help="default: both")
    arguments = parser.parse_args()
    peers = arguments.peer or list(PEERS)
    print_header("Job", "Scanlab", *peers, "Times the fastest", "Answers", "Server's peak")
    for name in arguments.jobs or JOBS:
        with serve() as server:
            for job in JOBS[name](server):
                runs = [timed(job.ours)] + [timed(partial(job.peer, PEERS[peer]), 3, 3.0) for peer in peers]
                ratio = min(seconds for seconds, _ in runs[1:]) / runs[0][0]
                answers = ", ".join(f"{value:.0f}" for _, value in runs)
                times = [f"{seconds:.3f} s" for seconds, _ in runs]
                print_row([job.title, *times, f"{ratio:.1f}", answers, f"{server.peak_megabytes():.0f} MB"])


if __name__ == "__main__":
    main()
