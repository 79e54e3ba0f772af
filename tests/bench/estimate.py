"""Measures how often the estimate's stated error bounds hold, as docs/accuracy.md reports it."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import taskscape

TASK_COUNT = 8
QUIET: dict[str, Any] = {"progress": False, "cache": False}


def draw_groups(data: Path, random: np.random.Generator) -> Iterator[list[inputs.Dataset]]:
    pools = [inputs.nist(data, name) for name in ("mnist", "usps", "emnist", "kmnist", "fashion")]
    photographs = inputs.split_cifar100(data, int(random.integers(1000)))

    def draw(dataset: inputs.Dataset, row_count: int) -> inputs.Dataset:
        rows = random.choice(len(dataset[1]), row_count, replace=False)
        return dataset[0][rows], dataset[1][rows]

    while True:
        yield [draw(pools[k % 5], 200) for k in range(TASK_COUNT)]
        yield [draw(pools[k % 5], int(random.integers(60, 400))) for k in range(TASK_COUNT)]
        yield [draw(task, 150) for task in photographs[:TASK_COUNT]]
        for width in (3, 64):
            yield [inputs.embeddings(int(random.integers(10**6)), 200, width, 5) for _ in range(TASK_COUNT)]
        digits = [draw(pools[0], 200) for _ in range(TASK_COUNT - 1)]
        x, y = digits[0]
        yield [*digits, (x[::-1], y[::-1]), (x[:190], y[:190]), (x, random.permutation(y)), (255 - x, y)]


def measure_errors(result: taskscape.Result, exact: Any) -> tuple[bool, float, float]:
    """Whether every estimated cell is within its bound, the largest error, and the largest bound."""
    is_estimated = np.array(result["estimate"]["status"]) == "estimated"
    bounds = np.nan_to_num(np.array(result["estimate"]["error_bound"], float)[is_estimated], nan=np.inf)
    errors = np.abs(np.array(result["estimate"]["squared"], float)[is_estimated] / exact[is_estimated] - 1)
    return bool(np.all(errors <= bounds)), errors.max(initial=0), bounds.max(initial=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that docs/performance.md describes")
    parser.add_argument("--groups", type=int, default=36)
    arguments = parser.parse_args()
    groups = draw_groups(arguments.data, np.random.default_rng(0))
    runs = defaultdict(list)
    for _ in range(arguments.groups):
        tasks = [(f"task{k:02}", task) for k, task in enumerate(next(groups))]
        result = taskscape.compare(dict(tasks), method="otdd,estimate", **QUIET)
        runs["compare"].append(measure_errors(result, result.otdd_squared))
        with tempfile.TemporaryDirectory() as directory:
            library = taskscape.Library(directory, **QUIET).create(dict(tasks[:4]))
            library.add(dict(tasks[4:]))
            runs["library compare"].append(measure_errors(library.compare(), result.otdd_squared))
    for name, values in runs.items():
        holds, errors, bounds = np.array(values).T
        print(
            f"{name}: within the bounds in {holds.sum():.0f} of {len(holds)}; largest error {np.median(errors):.1%} "
            f"in the median run and {errors.max():.1%} in the worst; median stated bound {np.median(bounds):.1%}"
        )


if __name__ == "__main__":
    main()
