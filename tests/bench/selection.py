"""Trains a classifier on the rows that `select` picks and on three baselines, as docs/accuracy.md reports it."""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import taskscape
from inputs import Dataset, nist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import euclidean_distances

#: The tasks, the target's name, its rows that are given, and the rows to select.
Case = tuple[dict[str, Dataset], str, int, int]
SOURCE_ROW_COUNT = 1500
TEST_ROW_COUNT = 2000


def load_cases(data: Path) -> Iterator[Case]:
    digits = {name: nist(data, name) for name in ("mnist", "emnist", "kmnist", "fashion", "usps")}
    digits = {name: (x[:10000].reshape(-1, 784) / np.float32(255), y[:10000]) for name, (x, y) in digits.items()}
    for target in ("usps", "mnist", "emnist"):
        yield digits, target, 500, 1000
    office = {}
    for path in sorted((data / "formats/office-caltech-surf").glob("*.mat")):
        file = scipy.io.loadmat(path)
        office[path.stem] = 4 * np.sqrt(file["fts"] / file["fts"].sum(1, keepdims=True)), file["labels"].ravel()
    for target, (x, _) in office.items():
        yield office, target, min(200, len(x) // 2), 150
    names = ("sst2", "imdb", "amazon_cells")
    embeddings = {name: taskscape.embed(data / f"text/{name}.tsv", encoder_precision="int16") for name in names}
    texts = {name: (embedding.x, embedding.y) for name, embedding in embeddings.items()}
    for target in names:
        yield texts, target, 300, 300


def measure_accuracies(case: Case, seed: int) -> list[float]:
    """Of the selection, random rows, nearest neighbours and the best source; and the selection's seconds."""
    tasks, target, given_count, count = case
    random = np.random.default_rng(seed)
    shuffled = {name: (x[rows], y[rows]) for name, (x, y) in tasks.items() for rows in [random.permutation(len(y))]}
    target_x, target_y = shuffled.pop(target)
    sources = {name: (x[:SOURCE_ROW_COUNT], y[:SOURCE_ROW_COUNT]) for name, (x, y) in shuffled.items()}
    pool_x, pool_y = (np.concatenate(parts) for parts in zip(*sources.values(), strict=True))
    origins = np.repeat(list(sources), [len(y) for _, y in sources.values()])
    given, test = slice(given_count), slice(given_count, given_count + TEST_ROW_COUNT)

    def score(rows: Any) -> float:
        return float(LogisticRegression().fit(pool_x[rows], pool_y[rows]).score(target_x[test], target_y[test]))

    start = time.perf_counter()
    selected = taskscape.select(sources, (target_x[given], target_y[given]), count, progress=False).selected
    seconds = time.perf_counter() - start
    # Each target row takes its nearest unused row of the same label, in turn.
    costs = euclidean_distances(pool_x, target_x[given])
    costs += costs.max() * (pool_y[:, None] != target_y[given])
    return [
        score([np.argmax(origins == row["task"]) + row["row"] for row in selected]),
        score(random.permutation(len(pool_y))[:count]),
        score(np.argsort(costs.argsort(0).argsort(0).min(1), kind="stable")[:count]),
        max(score(np.flatnonzero(origins == name)[:count]) for name in sources),
        seconds,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that docs/performance.md describes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("Mean accuracy of the selection, random rows, nearest neighbours and the best source; seconds")
    for case in load_cases(arguments.data):
        means = np.mean([measure_accuracies(case, seed) for seed in arguments.seeds], 0)
        print(f"{case[1]}, {case[3]} rows:", *(f"{mean:.3f}" for mean in means), flush=True)


if __name__ == "__main__":
    main()
