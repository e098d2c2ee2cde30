"""Uploads, event detection and scanpath comparison beside their peers, from request to reply.

pip install requests pandas pymovements remodnav multimatch_gaze rapidfuzz
cargo build --release && python benches/trackers.py [asc] [tobii] [events] [multimatch] [levenshtein]
"""

import argparse
import importlib
import io
import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tracker_files
from harness import Json, Server, print_header, print_row, serve, timed
from tracker_files import SCREEN, Array

DEGREES_A_PIXEL = 0.025


def report(job: str, ours: float, peer: str, theirs: float, remark: str) -> None:
    print_row([job, f"{ours:.3f} s", peer, f"{theirs:.3f} s", f"{theirs / ours:.1f}x", remark])


def table(server: Server, job: Json, name: str) -> pd.DataFrame:
    reply = server.session.get(f"{server.url}/api/v1/jobs/{job['id']}/artifacts/{name}")
    return pd.read_csv(io.BytesIO(reply.content))


def upload(path: Path) -> tuple[float, Json, str]:
    """The median of three uploads, each to a new server, streamed as curl does."""

    def once() -> tuple[float, Json, str]:
        head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'.encode()
        body = b"".join([head, path.read_bytes(), b"\r\n--cut--\r\n"])
        headers = {"Content-Type": "multipart/form-data; boundary=cut"}
        with serve() as server:
            seconds, reply = timed(partial(server.post, "/datasets", data=body, headers=headers), repeats=1)
            return seconds, reply, f"{server.peak_megabytes():.0f} MB at most"

    return sorted((once() for _ in range(3)), key=lambda run: run[0])[1]


def asc(folder: Path, megabytes: int) -> None:
    import pymovements

    path = folder / f"{megabytes}.asc"
    ours, reply, memory = upload(path if path.exists() else tracker_files.write(path, tracker_files.asc(), megabytes))
    theirs, gaze = timed(lambda: pymovements.gaze.from_asc(path, events=True), repeats=1)
    assert len(gaze.events.frame) == reply["summary"]["rows"]
    report(f"Upload {megabytes} MB of ASC", ours, "pymovements", theirs, f"the same fixations; {memory}")


def tobii(folder: Path, megabytes: int) -> None:
    path = folder / f"{megabytes}.tsv"
    ours, reply, memory = upload(path if path.exists() else tracker_files.write(path, tracker_files.tobii(), megabytes))
    theirs, frame = timed(lambda: pd.read_csv(path, sep="\t"), repeats=3, budget=15)
    fixations = frame.loc[frame["Eye movement type"] == "Fixation", "Eye movement type index"].nunique()
    assert fixations == reply["summary"]["rows"]
    report(f"Upload {megabytes} MB of Tobii", ours, "pandas.read_csv", theirs, f"the same fixations; {memory}")


def by_pymovements(detector: str, recordings: list[Array]) -> int:
    """Its array functions, which are quicker than its data frames, and then the fixations' centres."""
    from pymovements import events

    found = 0
    for positions in recordings:
        degrees, times = positions * DEGREES_A_PIXEL, np.arange(len(positions)) * 2
        velocities = np.diff(degrees, axis=0, prepend=degrees[:1]) * 500
        frame = (events.ivt(velocities, times) if detector == "ivt" else events.idt(degrees, times)).frame
        spans = frame.select("onset", "offset").to_numpy() // 2
        found += len([positions[int(first) : int(last) + 1].mean(axis=0) for first, last in spans])
    return found


def by_remodnav(recordings: list[Array]) -> int:
    from remodnav import EyegazeClassifier

    logging.disable(logging.WARNING)
    classifier = EyegazeClassifier(DEGREES_A_PIXEL, 500)
    found = [
        classifier(classifier.preproc(np.rec.fromarrays(own.T.copy(), dtype=[("x", float), ("y", float)])))
        for own in recordings
    ]
    return sum(event["label"] in ("FIXA", "PURS") for events in found for event in events)


def events(folder: Path, _megabytes: int) -> None:
    for module in ("pymovements", "remodnav"):
        importlib.import_module(module)  # Before the clock starts.
    width_cm = SCREEN[0] * 60 * np.tan(np.radians(DEGREES_A_PIXEL))
    options = f'{{"screen": {{"width_px": 1920, "height_px": 1080, "width_cm": {width_cm}, "distance_cm": 60}}}}'
    for trials, seconds in [(13, 10), (30, 60)]:
        random = np.random.default_rng(3)
        recordings = [(tracker_files.gaze(random, 500, seconds)[0] * 0.5).round(2) for _ in range(trials)]
        frames = [
            pd.DataFrame({"trial": trial, "time_ms": np.arange(len(own)) * 2, "x": own[:, 0], "y": own[:, 1]})
            for trial, own in enumerate(recordings)
        ]
        pd.concat(frames).to_csv(folder / "samples.csv", index=False)
        peers: list[tuple[str, str, Callable[[], int]]] = [
            ("ivt", "pymovements", partial(by_pymovements, "ivt", recordings)),
            ("idt", "pymovements", partial(by_pymovements, "idt", recordings)),
            ("adaptive", "REMoDNaV", partial(by_remodnav, recordings)),
        ]
        with serve() as server:
            dataset = server.upload(folder / "samples.csv", options=options)
            for detector, name, peer in peers:
                ours, job = timed(partial(server.run, "events", dataset, {"detector": detector}), repeats=9)
                theirs, found = timed(peer, budget=3)
                remark = f"{job['result']['fixations']} and {found} fixations"
                report(f"`{detector}` on {500 * seconds * trials:,} samples", ours, name, theirs, remark)


def scanpaths(server: Server, folder: Path, count: int, length: int) -> tuple[str, list[Array]]:
    """A new dataset, and its scanpaths as rows of x, y and duration."""
    random = np.random.default_rng(4)
    lengths = random.integers(length * 3 // 4, length * 5 // 4 + 1, count)
    paths = [(random.uniform([0, 0, 80], [*SCREEN, 500], (own, 3))).round(1) for own in lengths]
    frame = pd.DataFrame(np.vstack(paths), columns=["x", "y", "duration_ms"])
    frame.assign(participant=np.repeat(np.arange(count), lengths)).to_csv(folder / "paths.csv", index=False)
    return server.upload(folder / "paths.csv"), paths


def multimatch(folder: Path, _megabytes: int) -> None:
    from multimatch_gaze import docomparison

    for count, length in [(100, 15), (48, 65), (8, 200)]:
        with serve() as server:
            dataset, paths = scanpaths(server, folder, count, length)
            params = {"measures": ["multimatch"], "frame": SCREEN}
            ours, job = timed(partial(server.run, "similarity", dataset, params), repeats=9)
            scores = table(server, job, "pairs.csv").iloc[:, 2:].to_numpy()
        fields = [("start_x", float), ("start_y", float), ("duration", float)]
        records = [np.rec.fromarrays(path.T, dtype=fields) for path in paths]
        pairs = (docomparison(a, b, screensize=SCREEN) for a, b in combinations(records, 2))
        theirs, wanted = timed(partial(list, pairs), repeats=1)
        assert np.allclose(scores, wanted, atol=1e-6)
        report(f"MultiMatch, {count} scanpaths of {length}", ours, "multimatch_gaze", theirs, "the same scores")


def levenshtein(folder: Path, _megabytes: int) -> None:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    def as_table(distances: Callable[[], Any]) -> str:
        matrix = distances()
        a, b = np.triu_indices(len(matrix), 1)
        return str(pd.DataFrame({"a": a, "b": b, "distance": matrix[a, b]}).to_csv(index=False))

    for count, length in [(48, 750), (500, 750), (1000, 200), (200, 65), (1000, 15)]:
        with serve() as server:
            dataset, paths = scanpaths(server, folder, count, length)
            params = {"measures": ["levenshtein"], "frame": SCREEN}
            ours, job = timed(partial(server.run, "similarity", dataset, params), repeats=9)
            found = table(server, job, "pairs.csv")["levenshtein_distance"]
        cells = [np.minimum(path[:, :2] * 5 // SCREEN, 4) @ [1, 5] for path in paths]
        strings = ["".join(chr(97 + int(cell)) for cell in own) for own in cells]
        distances = partial(cdist, strings, strings, scorer=Levenshtein.distance, workers=-1)
        theirs, matrix = timed(distances, repeats=9)
        assert np.array_equal(found, matrix[np.triu_indices(count, 1)])
        written = timed(partial(as_table, distances), repeats=3)[0]
        remark = f"the same distances; {written / ours:.1f}x if the peer writes its table too"
        report(f"Levenshtein, {count} scanpaths of {length}", ours, "RapidFuzz", theirs, remark)


def main() -> None:
    parts = {part.__name__: part for part in (asc, tobii, events, multimatch, levenshtein)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--megabytes", type=int, default=500, help="the size of the uploads")
    parser.add_argument("--keep", type=Path, help="a folder in which the generated uploads are kept")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_header("Job", "Scanlab", "Peer", "Its time", "Ratio", "Remarks")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts or parts:
            parts[name](arguments.keep or Path(scratch), arguments.megabytes)


if __name__ == "__main__":
    main()
