"""Times `sequence_svm` and its `predict` beside the Python peer, on generated studies."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import SHARED, Json, serve
from interfaces import time_job, time_prediction
from rows import Row

FRAME = (1920, 1080)
ENCODINGS = ("grid", "percentile", "amplitude")
LIKE_PEER = {"frame": FRAME, "fold_column": "fold", "class_weight": "none", "permutations": 0, "model": "best_cell"}
ALPHABETS = range(2, 27)
# Where the peer is slow it is timed on these, whose mean is that of all.
SOME_ALPHABETS = (4, 24, 17, 11)


class Study(NamedTuple):
    people: int
    trials: int
    fixations: int
    classes: int = 2

    def size(self) -> str:
        classes = f", {self.classes} classes" if self.classes > 2 else ""
        return f"{self.people * self.trials:,} × {self.fixations:,}{classes}"


def generate(path: Path, study: Study, seed: int = 0) -> Path:
    """Random walks whose step and return to the centre depend a little on the class, and as much on the person."""
    people, trials, fixations, classes = study
    random = np.random.default_rng(people * fixations + classes + seed)
    tables = []
    for person in range(people):
        habit = random.normal(0, 0.15)
        for trial in range(trials):
            label, count = (trial + person) % classes, round(fixations * random.uniform(0.8, 1.2))
            lengths = random.lognormal(4.8 + habit + 0.12 * label, 0.7, count)
            lengths[::2] *= 1 + 0.15 * (label % 2)
            steps = lengths * np.exp(2j * np.pi * random.random(count))
            walk = np.cumsum(np.column_stack([steps.real, steps.imag]), axis=0) + np.divide(FRAME, 2)
            x, y = np.abs((walk + FRAME) % np.multiply(FRAME, 2) - FRAME).round(1).T
            durations = random.lognormal(5.4 + habit / 2, 0.4, count).round()
            names = {"participant": f"p{person:03}", "trial": trial, "stimulus": f"s{trial}", "label": f"c{label}"}
            times = {"onset_ms": np.cumsum(durations + 30) - durations, "duration_ms": durations, "fold": person % 10}
            tables.append(pd.DataFrame(names | {"x": x, "y": y} | times))
    pd.concat(tables).to_csv(path, index=False)
    return path


def peer(path: Path, job: Json, alphabets: Sequence[int], *flags: str) -> tuple[float, str]:
    """The peer's seconds for a whole sweep like the job's, and how far the two agree.

    It times itself, without starting Python, its pool or reading the file.
    """
    script = f"import sequence_svm as peer; peer.ALPHABETS = {list(alphabets)}; peer.main()"
    design = ["--frame", *map(str, FRAME), "--encoding", *job["params"]["encodings"]]
    command = [sys.executable, "-B", "-c", script, str(path), *design, *flags]
    report = json.loads(subprocess.run(command, cwd=SHARED / "peers", capture_output=True, check=True).stdout)
    ours = [[cell["right"] for cell in job["result"]["sweep"] if cell["alphabet"] == size] for size in alphabets]
    gaps = np.abs(np.subtract(ours, report["right_by_alphabet_and_ngram"]))
    # With equally filled bins all unigram vectors are alike, and rounding decides those cells.
    assert gaps[:, 1:].max() <= 2, "a cell differs from the peer's by more than two scanpaths"
    share = "" if alphabets == ALPHABETS else f"; peer on {len(alphabets)} alphabets"
    return report["seconds"] * len(ALPHABETS) / len(alphabets), f"{np.mean(gaps == 0):.0%} of cells equal{share}"


def compare(folder: Path, study: Study, encodings: Sequence[str], usual: bool = False) -> Iterator[Row]:
    path, scanpaths = generate(folder / "study.csv", study), study.people * study.trials
    is_small = scanpaths <= 250 and scanpaths * study.fixations < 50_000
    with serve() as server:
        dataset, nested = server.upload(path), []
        for encoding in encodings:
            ours, job = time_job(server, "sequence_svm", dataset, LIKE_PEER | {"encodings": [encoding]})
            seconds, remark = peer(path, job, ALPHABETS if is_small else SOME_ALPHABETS, "--nested")
            nested.append(seconds)
            yield Row(f"`best_cell`, {encoding}", study.size(), ours, "LIBSVM, tuned", seconds, 20, remark)
        if usual:
            seconds, remark = peer(path, job, SOME_ALPHABETS, "--pipeline", "usual")
            yield Row(f"`best_cell`, {encodings[-1]}", study.size(), ours, "scikit-learn", seconds, 150, remark)
        ours, job = time_job(server, "sequence_svm", dataset, {"frame": FRAME}, everywhere=scanpaths < 100)
        row = Row("`sequence_svm`, default", study.size(), ours, remark=f"{job['result']['permutations']} permutations")
        if encodings == ENCODINGS:
            row.peer, row.peer_seconds = "LIBSVM, tuned", sum(nested)
        yield row
        if scanpaths < 100:
            ours, predictions = time_prediction(server, job, generate(folder / "new.csv", study, seed=1))
            assert len(predictions) == scanpaths
            yield Row("`predict`, default sequence SVM", study.size(), ours)


def published(folder: Path, scale: int) -> Iterator[Row]:
    return compare(folder, Study(24, 2, 750 * scale), ENCODINGS, usual=scale == 1)


def middling(folder: Path, scale: int) -> Iterator[Row]:
    return compare(folder, Study(20, 10, 65 * scale), ENCODINGS, usual=scale == 1)


def multiclass(folder: Path, scale: int) -> Iterator[Row]:
    return compare(folder, Study(20, 10, 65 * scale, 5), ENCODINGS if scale == 1 else ["amplitude"])


def many(folder: Path, scale: int) -> Iterator[Row]:
    return compare(folder, Study(100, 10, 15 * scale), ["amplitude"] if scale == 1 else [])


PARTS = (published, middling, multiclass, many)
