"""Measures the errors of `prototypes` on three public data sets, through a real server.

cargo build --release && python benches/prototype_errors.py {errors,paper}
"""

import argparse
from statistics import geometric_mean

from harness import SHARED, Json, Server, print_header, print_row, serve

DATA = SHARED / "data/gestures"
TITLES = {"gds": "$1-GDS", "mmg": "MMG", "sign": "SIGN"}
# The first writer of $1-GDS was a pilot.
FILTERS: dict[str, Json] = {"gds": {"participant": {"not": "s01"}}}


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


def paper(options: argparse.Namespace) -> None:
    """The experiment of Pittman, Taranta and LaViola (2016), on random splits. Cells hold k = 1, 3 and 5."""
    names = ["Splits", "Full set", "Random", "RMHC", "GA", "Reduction, RMHC", "Reduction, GA"]
    print_header("Data", "Recognizer", *names, "Memory saved", "Time saved", "CPU")
    with serve() as server:
        for name in options.data:
            dataset = server.upload(DATA / f"{name}.csv.gz")
            for recognizer in options.recognizers:
                before = server.cpu_seconds()
                design = {"recognizers": recognizer, "split": "random", "max_rotation": options.max_rotation}
                job = run(server, name, dataset, methods=["rmhc", "ga"], repeats=options.repeats, **design)
                spent = server.cpu_seconds() - before
                # A job times the set that it recommends, so this one is given no choice.
                timings = run(server, name, dataset, methods="random", k=5, max_train=100, **design)["timings"]
                cells = [percents(column(job, recognizer, method)[::2]) for method in ("full", "random", "rmhc", "ga")]
                cells += [percents(column(job, recognizer, m, "error_reduction")[::2], 0) for m in ("rmhc", "ga")]
                saved = [column(job, recognizer, "rmhc", "memory_reduction")[-1], timings["recognition_time_reduction"]]
                cells += [percents([share], 1) for share in saved]
                print_row([TITLES[name], recognizer, 5 * options.repeats, *cells, f"{spent:.0f} s"])


def main() -> None:
    parts = {part.__name__: part for part in (errors, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--seed", type=int, default=0, help="for errors")
    parser.add_argument("--max-rotation", type=float, help="by default chosen on the training set")
    parser.add_argument("--recognizers", nargs="+", default=["protractor", "n_protractor", "penny_pincher"])
    parser.add_argument("--repeats", type=int, default=1, help="for paper: repeats of five folds")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
