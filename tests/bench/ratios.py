"""Compares the CPU times of whole processes of taskscape-cli: WTE against OTDD, and difficult inputs against easy ones.

    python tests/bench/ratios.py [--data DIRECTORY] [--seed N] [CASE ...]

docs/performance.md says what DIRECTORY holds. Cases that need it are skipped without it.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import inputs
import numpy as np
from inputs import Dataset
from side_by_side import CLI, Run, run

NIST_NAMES = ("mnist", "emnist", "fashion", "kmnist", "usps")


def compute_pearson(exact: Run, approximate: Run, first_column: int = 0) -> float:
    """Between OTDD² and WTE², over the pairs whose later task has at least the index `first_column`."""
    rows, columns = np.triu_indices(len(exact.output["tasks"]), 1)
    pairs = rows[columns >= first_column], columns[columns >= first_column]
    values = np.array(exact.output["otdd"]["squared"])[pairs], np.array(approximate.output["wte"]["squared"])[pairs]
    return float(np.corrcoef(*values)[0, 1])


def format_run(result: Run) -> str:
    return f"{result.cpu_seconds:.2f} CPU s, {result.megabytes:.0f} MB"


class Ratios:
    """Each method whose name starts with `measure_` is a case."""

    def __init__(self, data: Path, scratch: Path, seed: int) -> None:
        self._data = data
        self._scratch = scratch
        self._seed = seed
        self._random = np.random.default_rng(seed)

    def _compare(self, files: list[str], method: str, *options: str) -> Run:
        """The median of three runs, or one run if that takes over five seconds."""
        command = (CLI, "compare", *files, "--method", method, "--samples", "all", "--no-cache", "--json", *options)
        runs = [run(*command)]
        if runs[0].cpu_seconds < 5:
            runs += [run(*command), run(*command)]
        return sorted(runs, key=lambda each: each.cpu_seconds)[len(runs) // 2]

    def _draw_subset(self, dataset: Dataset, row_count: int, class_count: int) -> Dataset:
        x, y = dataset
        pool = np.flatnonzero(np.isin(y, self._random.choice(np.unique(y), class_count, replace=False)))
        rows = self._random.choice(pool, min(row_count, len(pool)), replace=False)
        return x[rows], y[rows]

    def _draw_nist_subsets(self, count: int, row_count: int, class_count: int) -> list[Dataset]:
        sources = [inputs.nist(self._data, name) for name in NIST_NAMES]
        return [self._draw_subset(sources[k % len(sources)], row_count, class_count) for k in range(count)]

    def _draw_table(
        self, transform: Callable[[Any], Any], row_count: int, width: int, target_row_count: int | None = None
    ) -> list[str]:
        sides = (0.0, row_count), (0.2, target_row_count or row_count)
        tables = [transform(self._random.normal(shift, size=(count, width))) for shift, count in sides]
        return inputs.save(self._scratch, [(x, self._random.integers(0, 4, len(x))) for x in tables])

    def _report_wte(self, title: str, datasets: list[Dataset]) -> None:
        files = inputs.save(self._scratch, datasets)
        exact, wte = (self._compare(files, method) for method in ("otdd", "wte"))
        ratio, pearson = exact.cpu_seconds / wte.cpu_seconds, compute_pearson(exact, wte)
        print(f"| {title} | {format_run(exact)} | {format_run(wte)} | {ratio:.1f}× | r = {pearson:.4f} |")

    def measure_nist(self) -> None:
        self._report_wte("Five *NIST tasks", self._draw_nist_subsets(5, 10000, 10))

    def measure_cifar(self) -> None:
        self._report_wte("Split-CIFAR100", inputs.split_cifar100(self._data))
        self._report_wte("CIFAR100, split at random", inputs.split_cifar100(self._data, self._seed))

    def measure_hundred(self) -> None:
        self._report_wte("100 tasks of 600 images", self._draw_nist_subsets(100, 600, 5))

    def measure_unequal(self) -> None:
        for draw in range(5):
            tasks = inputs.split_cifar100(self._data, self._seed + draw)
            subsets = [self._draw_subset(task, 450 if k % 2 else 300, 10) for k, task in enumerate(tasks)]
            self._report_wte("Ten CIFAR100 subsets of 300 or 450 rows", subsets)

    def measure_tasks(self) -> None:
        fashion = inputs.fashion()
        files = inputs.save(self._scratch, [self._draw_subset(fashion, 600, 5) for _ in range(1000)])
        for count in (10, 100, 1000):
            print(f"| {count} | {format_run(self._compare(files[:count], 'wte'))} |")

    def measure_library(self) -> None:
        groups = {
            "*NIST subsets": (self._draw_nist_subsets(20, 500, 10), 10),
            "*NIST subsets of five classes": (self._draw_nist_subsets(30, 600, 5), 10),
            "Split-CIFAR100": (inputs.split_cifar100(self._data), 5),
        }
        for seed in range(self._seed, self._seed + 3):
            groups[f"CIFAR100, split with seed {seed}"] = inputs.split_cifar100(self._data, seed), 5
        for index, (title, (datasets, fitted_count)) in enumerate(groups.items()):
            files = inputs.save(self._scratch, datasets)
            directory = self._scratch / f"library{index}"
            run(CLI, "library", "create", directory, *files[:fitted_count], "--no-cache", "--json")
            run(CLI, "library", "add", directory, *files[fitted_count:], "--no-cache", "--json")
            both = run(CLI, "library", "compare", directory, "--method", "both", "--no-cache", "--json")
            print(f"| {title} | r = {compute_pearson(both, both, fitted_count):.4f} |")

    def measure_classes(self) -> None:
        files = inputs.save(self._scratch, [inputs.embeddings(self._seed + k, 10000, 512, 5000) for k in (0, 1)])
        print(f"5,000 classes a side: {format_run(self._compare(files, 'wte'))}")

    def measure_skewed(self) -> None:
        row_count, width = 10000, 10
        centres = self._random.normal(size=(20, width))

        def draw_centres() -> Any:
            return centres[self._random.integers(0, len(centres), row_count)]

        def insert_sentinels(x: Any) -> Any:
            x[self._random.random(row_count) < 0.01, 0] = 99999
            return x

        transforms: dict[str, Callable[[Any], Any]] = {
            "Gaussian": lambda x: x,
            "One log-normal column": lambda x: np.column_stack([np.exp(3 * x[:, 0]), x[:, 1:]]),
            "Cauchy": lambda x: x / self._random.normal(size=x.shape),
            "Sentinel values": insert_sentinels,
            "Tight clusters": lambda x: draw_centres() + 1e-3 * x,
            "Far clusters": lambda x: 1e5 * draw_centres() + x,
        }
        runs = {
            title: self._compare(self._draw_table(transform, row_count, width), "otdd", "--scale", "none")
            for title, transform in transforms.items()
        }
        for title, result in runs.items():
            print(f"| {title} | {format_run(result)} | {result.cpu_seconds / runs['Gaussian'].cpu_seconds:.1f}× |")

    def measure_rows(self) -> None:
        for width in (1, 2, 4, 8, 32):
            small, large = (self._compare(self._draw_table(np.asarray, n, width), "otdd") for n in (10000, 100000))
            ratio = large.cpu_seconds / small.cpu_seconds
            print(f"| {width} | {format_run(small)} | {format_run(large)} | {ratio:.0f}× |")

    def measure_coprime(self) -> None:
        for width in (2, 4, 8):
            print(
                f"| {width} | {format_run(self._compare(self._draw_table(np.asarray, 100000, width, 91237), 'otdd'))} |"
            )

    def measure_million(self) -> None:
        for width in (2, 4, 8):
            result = self._compare(self._draw_table(np.asarray, 1000000, width), "otdd")
            print(f"| {width} | {format_run(result)} |", flush=True)

    def measure_sparse(self) -> None:
        for class_count in (100, 10, 2):
            files = [str(self._scratch / f"sparse{k}.npz") for k in (0, 1)]
            for seed, path in enumerate(files, self._seed):
                x, y = inputs.generate_tfidf(seed, 10000, 50000, class_count)
                np.savez(path, x_data=x.data, x_indices=x.indices, x_indptr=x.indptr, x_shape=x.shape, y=y)
            print(f"| {class_count} | {format_run(self._compare(files, 'otdd'))} | {x.nnz / len(y):.0f} a row |")

    def measure_export(self) -> None:
        tasks = inputs.split_cifar100(self._data)
        files = inputs.save(self._scratch, [self._draw_subset(tasks[k % len(tasks)], 20, 4) for k in range(500)])
        report, figures = self._scratch / "report.html", self._scratch / "figures"
        result = run(
            CLI, "compare", *files, "--pca", 16, "--report", report, "--figures", figures, "--no-cache", "--json"
        )
        print(f"{format_run(result)}; the report has {report.stat().st_size / 1e6:.1f} MB")
        for pattern in ("*.pdf", "*.csv", "*"):
            print(f"| {pattern} | {sum(path.stat().st_size for path in figures.glob(pattern)) / 1e6:.1f} MB |")

    def measure_options(self) -> None:
        groups = {
            "MNIST × Fashion": [inputs.first(inputs.nist(self._data, name)) for name in ("mnist", "fashion")],
            "Split-CIFAR100": inputs.split_cifar100(self._data),
        }
        for title, datasets in groups.items():
            files = inputs.save(self._scratch, datasets)
            seconds = self._compare(files, "otdd").cpu_seconds
            others = (self._compare(files, "otdd", *option) for option in (("--shrinkage", "0.1"), ("--pca", "50")))
            print(f"| {title} | {seconds:.2f} s", *(f"{each.cpu_seconds / seconds:.1f}×" for each in others), sep=" | ")


def main() -> None:
    cases = [name.removeprefix("measure_") for name in vars(Ratios) if name.startswith("measure_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--data", type=Path, default=Path("data"), metavar="DIRECTORY")
    parser.add_argument("--seed", type=int, default=101, metavar="N")
    arguments = parser.parse_args()
    for name in arguments.cases or cases:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                getattr(Ratios(arguments.data, Path(scratch), arguments.seed), f"measure_{name}")()
            except FileNotFoundError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
