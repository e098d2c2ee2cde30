"""Trackers' files and the analyses of gaze beside their peers. The peers work in memory and store nothing."""

import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pymovements
import tracker_files
from harness import Json, Server, serve, timed
from interfaces import time_job, time_upload
from multimatch_gaze import docomparison
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from remodnav import EyegazeClassifier
from rows import Row
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tracker_files import SCREEN, Array

DEGREES_A_PIXEL = 0.025
# Slow peers are timed on this much, and their time is scaled up.
PEER_MEGABYTES = 10
PEER_RECORDINGS = 10
PEER_PAIRS = 200


def table(server: Server, job: Json, name: str) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(server.artifact(job, name)))


def asc(folder: Path, scale: int) -> Iterator[Row]:
    path = tracker_files.write(folder / "all.asc", tracker_files.asc(), 50 * scale)
    start = tracker_files.write(folder / "start.asc", tracker_files.asc(), PEER_MEGABYTES)
    ours, reply = time_upload(path)
    theirs, gaze = timed(lambda: pymovements.gaze.from_asc(start, events=True), repeats=1)
    assert len(gaze.events.frame) == time_upload(start)[1]["summary"]["rows"]
    assert path.read_bytes().count(b"EFIX") == reply["summary"]["rows"]
    theirs *= path.stat().st_size / start.stat().st_size
    remark = f"the same fixations; peer timed on {PEER_MEGABYTES} MB"
    yield Row("Upload EyeLink ASC", f"{50 * scale} MB", ours, "pymovements", theirs, 5, remark)


def tobii(folder: Path, scale: int) -> Iterator[Row]:
    path = tracker_files.write(folder / "export.tsv", tracker_files.tobii(), 50 * scale)
    ours, reply = time_upload(path)
    theirs, frame = timed(lambda: pd.read_csv(path, sep="\t"), repeats=3)
    fixations = frame.loc[frame["Eye movement type"] == "Fixation", "Eye movement type index"].nunique()
    assert fixations == reply["summary"]["rows"]
    yield Row("Upload Tobii Pro Lab export", f"{50 * scale} MB", ours, "pandas", theirs, remark="the same fixations")


def fixations(folder: Path, scale: int) -> Iterator[Row]:
    path = tracker_files.write(folder / "fixations.csv", tracker_files.fixations(), 50 * scale)
    ours, reply = time_upload(path)
    theirs, rows = timed(lambda: len(pd.read_csv(path)), repeats=3)
    assert rows == reply["summary"]["rows"]
    yield Row("Upload table of fixations", f"{50 * scale} MB", ours, "pandas", theirs, remark="the same rows")


def readers(folder: Path, scale: int) -> Iterator[Row]:
    megabytes = 5 * scale

    def row(name: str, upload: Path, rows: int, path: Path, separator: str) -> Row:
        ours, reply = time_upload(upload)
        assert reply["summary"]["rows"] == rows, name
        theirs = timed(lambda: pd.read_csv(path, sep=separator), repeats=3)[0]
        return Row(f"Upload {name}", f"{megabytes} MB", ours, "pandas", theirs, remark=f"all {reply['kind']} found")

    for own in tracker_files.FORMATS:
        path = folder / "export.txt"
        yield row(own.name, path, own.write(path, megabytes), path, own.separator)
    archive, path, rows = tracker_files.bids(folder, megabytes)
    yield row("BIDS run", archive, rows, path, "\t")


def by_pymovements(detector: str, recordings: list[Array]) -> int:
    """Its array functions, which are quicker than its data frames, and then the fixations' centres."""
    found, detect = 0, pymovements.events
    for positions in recordings:
        degrees, times = positions * DEGREES_A_PIXEL, np.arange(len(positions)) * 2
        velocities = np.diff(degrees, axis=0, prepend=degrees[:1]) * 500
        frame = (detect.ivt(velocities, times) if detector == "ivt" else detect.idt(degrees, times)).frame
        spans = frame.select("onset", "offset").to_numpy() // 2
        found += len([positions[int(first) : int(last) + 1].mean(axis=0) for first, last in spans])
    return found


def by_remodnav(recordings: list[Array]) -> int:
    classifier = EyegazeClassifier(DEGREES_A_PIXEL, 500)
    found = [
        classifier(classifier.preproc(np.rec.fromarrays(own.T.copy(), dtype=[("x", float), ("y", float)])))
        for own in recordings
    ]
    return sum(event["label"] in ("FIXA", "PURS") for events in found for event in events)


def events(folder: Path, scale: int) -> Iterator[Row]:
    width_cm = SCREEN[0] * 60 * np.tan(np.radians(DEGREES_A_PIXEL))
    screen = {"width_px": SCREEN[0], "height_px": SCREEN[1], "width_cm": width_cm, "distance_cm": 60}
    random = np.random.default_rng(3)
    recordings = [(tracker_files.gaze(random, 500, 20)[0] * 0.5).round(2) for _ in range(50 * scale)]
    frames = [
        pd.DataFrame({"trial": trial, "time_ms": np.arange(len(own)) * 2, "x": own[:, 0], "y": own[:, 1]})
        for trial, own in enumerate(recordings)
    ]
    pd.concat(frames).to_csv(folder / "samples.csv", index=False)
    peers: list[tuple[str, str, Callable[[list[Array]], int], int]] = [
        ("ivt", "pymovements", partial(by_pymovements, "ivt"), len(recordings)),
        ("idt", "pymovements", partial(by_pymovements, "idt"), PEER_RECORDINGS),
        ("adaptive", "REMoDNaV", by_remodnav, PEER_RECORDINGS),
    ]
    with serve() as server:
        dataset = server.upload(folder / "samples.csv", options=json.dumps({"screen": screen}))
        for detector, name, peer, count in peers:
            ours, job = time_job(server, "events", dataset, {"detector": detector})
            theirs, wanted = timed(partial(peer, recordings[:count]), budget=1)
            found = sum(own["fixations"] for own in job["result"]["recordings"][:count])
            # The detectors differ in how they treat a fixation's edges.
            assert abs(found - wanted) < 0.1 * wanted, (detector, found, wanted)
            remark = f"{found:,} and {wanted:,} fixations in the {count} recordings on which the peer was timed"
            size = f"{sum(map(len, recordings)):,} samples"
            yield Row(f"`events`, `{detector}`", size, ours, name, theirs * len(recordings) / count, 10, remark)


def scanpaths(server: Server, folder: Path, count: int, length: int) -> tuple[str, list[Array]]:
    """A new dataset, and its scanpaths as rows of x, y and duration."""
    random = np.random.default_rng(4)
    lengths = random.integers(length * 3 // 4, length * 5 // 4 + 1, count)
    paths = [(random.uniform([0, 0, 80], [*SCREEN, 500], (own, 3))).round(1) for own in lengths]
    frame = pd.DataFrame(np.vstack(paths), columns=["x", "y", "duration_ms"])
    frame.assign(participant=np.repeat(np.arange(count), lengths)).to_csv(folder / "paths.csv", index=False)
    return server.upload(folder / "paths.csv"), paths


def cells(path: Array) -> Array:
    """Each fixation's place in a grid of five by five."""
    return (np.minimum(path[:, :2] * 5 // SCREEN, 4) @ [1, 5]).astype(int)


def multimatch(folder: Path, scale: int) -> Iterator[Row]:
    for count, length in [(100 * scale, 15), (48 * scale, 65)]:
        with serve() as server:
            dataset, paths = scanpaths(server, folder, count, length)
            ours, job = time_job(server, "similarity", dataset, {"measures": ["multimatch"], "frame": SCREEN})
            scores = table(server, job, "pairs.csv").iloc[:, 2:].to_numpy()
        fields = [("start_x", float), ("start_y", float), ("duration", float)]
        pairs = list(combinations([np.rec.fromarrays(path.T, dtype=fields) for path in paths], 2))
        some = np.linspace(0, len(pairs) - 1, PEER_PAIRS).astype(int)
        theirs, wanted = timed(partial(list, (docomparison(*pairs[at], screensize=SCREEN) for at in some)), repeats=1)
        assert np.allclose(scores[some], wanted, atol=1e-6)
        theirs, remark = theirs * len(pairs) / PEER_PAIRS, f"the same scores; peer timed on {PEER_PAIRS} pairs"
        yield Row("`similarity`, MultiMatch", f"{count:,} × {length}", ours, "multimatch_gaze", theirs, 100, remark)


def written(matrix: Array) -> str:
    a, b = np.triu_indices(len(matrix), 1)
    return str(pd.DataFrame({"a": a, "b": b, "distance": matrix[a, b]}).to_csv(index=False))


def levenshtein(folder: Path, scale: int) -> Iterator[Row]:
    for count, length in [(48, 750 * scale), (200, 65 * scale), (1000, 15 * scale)]:
        with serve() as server:
            dataset, paths = scanpaths(server, folder, count, length)
            ours, job = time_job(server, "similarity", dataset, {"measures": ["levenshtein"], "frame": SCREEN})
            found = table(server, job, "pairs.csv")["levenshtein_distance"]
        strings = ["".join(chr(97 + cell) for cell in cells(path)) for path in paths]
        theirs, matrix = timed(partial(cdist, strings, strings, scorer=Levenshtein.distance, workers=-1), 9, 1.5)
        assert np.array_equal(found, matrix[np.triu_indices(count, 1)])
        with_table = (theirs + timed(partial(written, matrix), repeats=3)[0]) / ours.http
        remark = f"the same distances; {with_table:.1f}x if the peer writes its table too"
        yield Row("`similarity`, Levenshtein", f"{count:,} × {length:,}", ours, "RapidFuzz", theirs, 1, remark)


def measures_by_pandas(paths: list[Array]) -> pd.DataFrame:
    """Counts, dwell, visits and transitions, written as Scanlab writes them. It draws no figure."""
    every = np.vstack(paths)
    path = np.repeat(np.arange(len(paths)), [len(own) for own in paths])
    frame = pd.DataFrame({"path": path, "cell": cells(every), "ms": every[:, 2]})
    by_path = frame.groupby("path")
    frame = frame.assign(onset=by_path.ms.cumsum() - frame.ms, before=by_path.cell.shift())
    measures = (
        frame.assign(enters=frame.cell != frame.before)
        .groupby(["path", "cell"])
        .agg(count=("ms", "size"), dwell_ms=("ms", "sum"), visits=("enters", "sum"), first=("onset", "first"))
    )
    for own in (frame, measures, frame.groupby(["before", "cell"]).size()):
        own.to_csv()
    return measures


def roi(folder: Path, scale: int) -> Iterator[Row]:
    with serve() as server:
        dataset, paths = scanpaths(server, folder, 48, 750 * scale)
        ours, job = time_job(server, "roi", dataset, {"alphabet": 25, "frame": SCREEN})
        found = table(server, job, "measures.csv").query("count > 0")
    theirs, wanted = timed(partial(measures_by_pandas, paths), budget=1.5)
    assert np.allclose(found[["count", "dwell_ms", "visits"]], wanted[["count", "dwell_ms", "visits"]])
    yield Row("`roi`", f"48 × {750 * scale:,}", ours, "pandas", theirs, remark="the same counts, dwell and visits")


def kunze_features(window: Array) -> list[float]:
    right, up = np.diff(window * [1, -1], axis=0).T
    angles = np.degrees(np.arctan2(up, right)) % 360
    shares = [np.mean(abs((angles - axis + 180) % 360 - 180) <= 25) for axis in (0, 90, 180, 270)]
    resultant = np.exp(1j * np.radians(angles)).mean()
    extent = np.hypot(*np.ptp(np.quantile(window, [0.05, 0.95], axis=0), axis=0))
    (variance, covariance), _ = np.cov(window.T)
    circular = [np.angle(resultant, deg=True) % 360, 1 - abs(resultant)]
    return [*shares, angles.mean(), angles.var(), *circular, extent, -covariance / variance]


def accuracy_by_scikit_learn(recordings: dict[tuple[int, int], Array]) -> float:
    windows = [
        (person, kind, kunze_features(path[start : start + 200]))
        for (person, kind), path in recordings.items()
        for start in range(0, len(path) - 199, 50)
    ]
    people, kinds, features = map(np.array, zip(*windows, strict=True))
    model = make_pipeline(StandardScaler(), SVC(gamma="auto", class_weight="balanced"))
    return float(np.mean(cross_val_predict(model, features, kinds, groups=people, cv=LeaveOneGroupOut()) == kinds))


def document_type(folder: Path, scale: int) -> Iterator[Row]:
    random, length = np.random.default_rng(7), 750 * scale
    recordings = {}
    for person in range(8):
        for kind, line_width in enumerate([600, 680, 760]):
            line, along = np.divmod(np.cumsum(random.normal(70, 50, length)), line_width * random.uniform(0.92, 1.08))
            recordings[person, kind] = np.column_stack(
                [100 + along, 100 + line % 25 * 32 + random.normal(0, 4, length)]
            )
    frames = [
        pd.DataFrame(path, columns=["x", "y"]).assign(participant=person, trial=kind, label=kind, duration_ms=220)
        for (person, kind), path in recordings.items()
    ]
    pd.concat(frames).to_csv(folder / "reading.csv", index=False)
    params = {"features": "kunze", "step": 50, "permutations": 0, "frame": SCREEN}
    with serve() as server:
        ours, job = time_job(server, "document_type", server.upload(folder / "reading.csv"), params)
    theirs, wanted = timed(partial(accuracy_by_scikit_learn, recordings), budget=1.5)
    found = job["result"]["accuracy"]
    assert abs(found - wanted) < 0.03, (found, wanted)
    remark = f"{found:.1%} and {wanted:.1%} right"
    yield Row("`document_type`", f"24 × {length:,}", ours, "scikit-learn", theirs, remark=remark)


PARTS = (asc, tobii, fixations, readers, events, multimatch, levenshtein, roi, document_type)
