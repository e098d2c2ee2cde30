"""Times `classify`, `cluster`, their `predict` and their readers, beside scikit-learn and pandas.

Scanlab's time includes storing its artifacts and a model fitted to all rows. The peers have their data in memory,
except in the jobs that start from a file.
"""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator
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
from harness import CORES, SHARED, Json, serve, timed
from interfaces import time_job, time_prediction, time_upload
from joblib import Parallel, delayed
from PIL import Image
from rows import Row, Timing
from skimage.feature import hog
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_blobs
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.multiclass import OneVsRestClassifier

DATA = SHARED / "data/tables"
PEERS = {"scikit-learn": sklearn, "intelex": sklearnex}
FOLDS = 5
AS_IN_SCIKIT_LEARN = {
    "kernels": ["rbf"],
    "scale": "none",
    "fold_column": "fold",
    "probability": False,
    "class_weight": "none",
    "permutations": 0,
}


def fastest(work: Callable[[ModuleType], Any]) -> tuple[str, float, Any]:
    """The quicker peer's name, seconds and answer."""
    runs = [(name, *timed(partial(work, library), 3, 1)) for name, library in PEERS.items()]
    return min(runs, key=lambda run: run[1])


def blobs(rows: int, columns: int, spread: float) -> pd.DataFrame:
    x, label = make_blobs(rows, columns, centers=10, cluster_std=spread, random_state=0)
    return pd.DataFrame(x.round(3)).add_prefix("f").assign(label=label, fold=np.arange(rows) % FOLDS)


def numbers(table: pd.DataFrame, label: str = "label") -> Any:
    return np.ascontiguousarray(table.drop(columns=[label, "fold"]).to_numpy(dtype=float))


def svm(library: ModuleType, params: Json) -> Any:
    if isinstance(params["c"], list):
        return GridSearchCV(library.svm.SVC(), {"C": params["c"], "gamma": params["gamma"]}, cv=LeaveOneGroupOut())
    model = library.svm.SVC(C=params["c"], gamma=params["gamma"], cache_size=500)
    return OneVsRestClassifier(model) if params["multiclass"] == "one_vs_rest" else model


def rows_right(model: Any, x: Any, y: Any, folds: Any, fold: int) -> int:
    train = folds != fold
    model.fit(x[train], y[train], **{"groups": folds[train]} if isinstance(model, GridSearchCV) else {})
    return int(np.sum(model.predict(x[~train]) == y[~train]))


def classify(title: str, path: Path, table: pd.DataFrame, x: Callable[[], Any], params: Json) -> Row:
    """The peer is timed on one fold for each core, which spares it an idle core at the end."""
    y, folds = pd.factorize(table[params["label"]], sort=True)[0], table["fold"].to_numpy()
    tested = range(min(CORES, FOLDS))
    with serve() as server:
        ours, job = time_job(server, "classify", server.upload(path), AS_IN_SCIKIT_LEARN | params, len(y) < 10_000)
        answers = pd.read_csv(io.BytesIO(server.artifact(job, "predictions.csv")))
    right = answers["right"][answers["fold"].isin(tested)].sum()
    preparing, rows = timed(x, 1)

    def peer(library: ModuleType) -> int:
        # intelex uses every core in each fit, and scikit-learn needs a process for each.
        pool = Parallel(CORES if library is sklearn else 1)
        return sum(pool(delayed(rows_right)(svm(library, params), rows, y, folds, fold) for fold in tested))

    # The pool starts, and imports scikit-learn, before the clock does.
    Parallel(CORES)(delayed(GridSearchCV)(sklearn.svm.SVC(), {}) for _ in range(4 * CORES))
    name, seconds, theirs = fastest(peer)
    assert abs(right - theirs) <= max(2, len(y) / 500), f"{title}: {right} rows are right, and {theirs} of the peer's"
    target, remark = (
        10 if isinstance(params["c"], list) else 2,
        f"{right:,} and {theirs:,} right in {len(tested)} folds",
    )
    return Row(title, f"{len(y):,} rows", ours, name, preparing + seconds * FOLDS / len(tested), target, remark)


def generated_svm(folder: Path, scale: int) -> Iterator[Row]:
    table, path = blobs(2000 * scale, 16, 8), folder / "blobs.csv"
    table.to_csv(path, index=False)
    params = {"label": "label", "c": 1, "gamma": 0.001, "multiclass": "one_vs_one"}
    yield classify("RBF SVM, one_vs_one", path, table, partial(numbers, table), params)


def recorded_svm(folder: Path, scale: int) -> Iterator[Row]:
    if scale > 1:
        return
    table = pd.read_csv(DATA / "letter.csv")
    for multiclass in ("one_vs_one", "one_vs_rest"):
        params = {"label": "letter", "c": 10, "gamma": 0.05, "multiclass": multiclass}
        x = partial(numbers, table, "letter")
        yield classify(f"RBF SVM on letter, {multiclass}", DATA / "letter.csv", table, x, params)


def searches(folder: Path, scale: int) -> Iterator[Row]:
    if scale > 1:
        return
    table = pd.read_csv(DATA / "digits.csv")
    params = {"label": "digit", "c": [1.0, 10.0, 100.0], "gamma": [0.0002, 0.001, 0.004], "multiclass": "one_vs_one"}
    yield classify("Nested search on digits", DATA / "digits.csv", table, partial(numbers, table, "digit"), params)

    with zipfile.ZipFile(DATA / "faces.zip") as archive:
        table = pd.read_csv(archive.open("manifest.csv"))
        grey = np.array([Image.open(io.BytesIO(archive.read(name))) for name in table["file"]]) / 255

    def described(features: str) -> Any:
        small = grey.reshape(-1, 64, 2, 64, 2).mean(axis=(2, 4))
        return np.array([hog(one, 9, (8, 8), (2, 2)) if features == "hog" else one.ravel() for one in small])

    for features in ("pixels", "hog"):
        params = {"label": "label", "c": [1.0, 10.0, 100.0], "gamma": [0.005, 0.02, 0.08], "features": features}
        title = f"Nested search on faces, {features}"
        yield classify(title, DATA / "faces.zip", table, partial(described, features), params)


def inertia(x: Any, k: int, library: ModuleType) -> float:
    return float(library.cluster.KMeans(k, n_init=10, random_state=0).fit(x).inertia_)


def cluster(title: str, path: Path, x: Any, k: int) -> Row:
    with serve() as server:
        ours, job = time_job(server, "cluster", server.upload(path), {"k": k, "scale": "none"})
    name, seconds, theirs = fastest(partial(inertia, x, k))
    share = job["result"]["inertia"] / theirs
    assert share < 1.005, f"{title}: the inertia is {share} times the peer's"
    return Row(title, f"{len(x):,} rows", ours, name, seconds, 2, f"inertia {share:.3f} of the peer's")


def k_means(folder: Path, scale: int) -> Iterator[Row]:
    for shape, spread in (("apart", 1), ("overlapping", 5)):
        x = numbers(blobs(100_000 * scale, 8, spread))
        np.savetxt(folder / "blobs.csv", x, "%.3f", ",", header=",".join(f"f{n}" for n in range(8)), comments="")
        yield cluster(f"k-means, 10 blobs {shape}", folder / "blobs.csv", x, 10)
    if scale == 1:
        x = numbers(pd.read_csv(DATA / "letter.csv"), "letter")
        yield cluster("k-means on letter, k = 26", DATA / "letter.csv", x, 26)


def tate(folder: Path, scale: int) -> Iterator[Row]:
    if scale > 1:
        return
    path, params = DATA / "tate.csv.gz", {"preset": "artwork", "label": "motive", "ablation": False}
    packed, fresh = path.read_bytes(), folder / path.name
    with serve() as server:

        def upload_and_run() -> Json:
            # The server remembers files, so each upload gets a new time stamp in its gzip header.
            fresh.write_bytes(packed[:4] + os.urandom(4) + packed[8:])
            return server.run("cluster", server.upload(fresh), params)

        seconds, job = timed(upload_and_run)
        ours = Timing(seconds, server.peak_megabytes())
    lists = [frozenset(job["params"][name]) for name in ("portrait_keywords", "landscape_keywords")]
    word = re.compile(r"[^\W\d_]+")

    def peer(library: ModuleType) -> float:
        works = pd.read_csv(path, usecols=["title", "width", "height", "motive"], dtype=str).dropna()
        ratio = pd.to_numeric(works["width"], errors="coerce") / pd.to_numeric(works["height"], errors="coerce")
        plausible = ratio.between(0.2, 5)
        titles = [word.findall(title.lower()) for title in works["title"][plausible]]
        found = [[not keywords.isdisjoint(title) for title in titles] for keywords in lists]
        return inertia(np.column_stack([0.5 + np.log(ratio[plausible]) / np.log(25), *found]), 3, library)

    name, seconds, theirs = fastest(peer)
    remark = f"inertia {job['result']['inertia']:,.0f} and {theirs:,.0f}"
    yield Row("Tate, from file to clusters", "3.3 MB of gzip", ours, f"pandas, {name}", seconds, 2, remark)


def predict(folder: Path, scale: int) -> Iterator[Row]:
    """The peers read the file, and have their models in memory."""
    table, known, new = blobs(2000 + 1000 * scale, 16, 8), folder / "known.csv", folder / "new.csv"
    table[:2000].to_csv(known, index=False)
    table[2000:].to_csv(new, index=False)
    params = {"label": "label", "c": 1, "gamma": 0.001, "multiclass": "one_vs_one"}
    models = {
        library: svm(library, params).fit(numbers(table[:2000]), table["label"][:2000]) for library in PEERS.values()
    }
    with serve() as server:
        job = server.run("classify", server.upload(known), AS_IN_SCIKIT_LEARN | params)
        ours, answers = time_prediction(server, job, new)
    name, seconds, expected = fastest(lambda library: models[library].predict(numbers(pd.read_csv(new))))
    equal = np.mean(expected == [int(answer["label"]) for answer in answers])
    assert equal > 0.98, "the labels differ from the peer's"
    yield Row("`predict`, RBF SVM", f"{len(answers):,} rows", ours, name, seconds, 2, f"{equal:.1%} equal")


def readers(folder: Path, scale: int) -> Iterator[Row]:
    table = blobs(20_000 * scale, 16, 8)
    table.to_csv(folder / "table.csv", index=False)
    table.to_json(folder / "table.jsonl", orient="records", lines=True)
    table[: len(table) // 10].to_excel(folder / "table.xlsx", index=False, engine="xlsxwriter")
    dump_svmlight_file(numbers(table), table["label"], str(folder / "table.svm"), zero_based=False)
    with zipfile.ZipFile(folder / "images.zip", "w") as archive:
        for number in range(200 * scale):
            grey = np.random.default_rng(number).integers(256, size=(16, 16), dtype=np.uint8)
            with archive.open(f"class{number % 2}/{number}.png", "w") as file:
                Image.fromarray(grey).resize((128, 128)).save(file, "png", compress_level=1)

    def images(path: Path) -> list[Any]:
        with zipfile.ZipFile(path) as archive:
            return [np.array(Image.open(io.BytesIO(archive.read(name)))) for name in archive.namelist()]

    formats: list[tuple[str, str, str, Callable[[Path], Any]]] = [
        ("a table, CSV", "table.csv", "pandas", pd.read_csv),
        ("a table, JSON Lines", "table.jsonl", "pandas", partial(pd.read_json, lines=True)),
        ("a table, xlsx", "table.xlsx", "pandas, calamine", partial(pd.read_excel, engine="calamine")),
        ("a table, LIBSVM", "table.svm", "scikit-learn", lambda path: load_svmlight_file(path)[1]),
        ("images, zip of PNG", "images.zip", "Pillow", images),
    ]
    for title, name, peer, read in formats:
        ours, reply = time_upload(folder / name)
        seconds, rows = timed(partial(read, folder / name), 3, 1)
        assert reply["summary"]["rows"] == len(rows)
        yield Row(f"Upload {title}", f"{(folder / name).stat().st_size / 1e6:.2g} MB", ours, peer, seconds)


PARTS = (generated_svm, recorded_svm, searches, k_means, tate, predict, readers)
