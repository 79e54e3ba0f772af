"""Checks the memory estimate of `taskscape-cli inspect` against the peak resident memory of the same `compare`.

    python tests/bench/memory.py [--cli PROGRAM] [CASE ...]

A CASE is a prefix of the names to run. The exit status is 1 if any peak is above its estimate.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from side_by_side import CLI, run


@dataclass(frozen=True)
class Case:
    """Generated tasks of one shape, and the options that they are compared with."""

    row_count: int
    feature_count: int
    options: str = ""
    class_count: int = 10
    task_count: int = 2
    dtype: str = "float32"
    suffix: str = "npz"
    is_skewed: bool = False
    is_compressed: bool = False


CASES = {
    "tiny": Case(100, 4),
    "rows-stored": Case(3400, 8, "--method otdd"),
    "rows-recomputed": Case(12000, 8, "--method wasserstein"),
    "rows-sampled": Case(400000, 64, "--samples 500"),
    "rows-skewed": Case(3000, 10, "--method otdd", is_skewed=True),
    "rows-skewed-recomputed": Case(5000, 10, "--method wasserstein --memory 16", is_skewed=True),
    "rows-two-features": Case(8000, 2, "--method wasserstein --memory 64"),
    "width-bytes": Case(3000, 3072, "--method otdd", 30, dtype="uint8"),
    "width-float32": Case(2000, 2048, "", 20),
    "width-float64": Case(2000, 2048, "", 20, dtype="float64"),
    "width-factorised": Case(1500, 1024, "", 2),
    "width-few-rows": Case(60, 50000, "", 3, 3),
    "classes-otdd": Case(2000, 16, "--method otdd", 1000),
    "classes-wte": Case(1200, 16, "--method wte", 600),
    "classes-landmarks": Case(3000, 16, "--method wte", 1500),
    "classes-wide": Case(600, 4096, "--method otdd", 300),
    "tasks-8": Case(1000, 256, "", 5, 8),
    "tasks-60": Case(100, 32, "", 3, 60),
    "tasks-600": Case(20, 8, "--method wte --landmarks 64", 2, 600),
    "tasks-pairs": Case(8, 4, "--method otdd", 2, 250),
    "tasks-bytes": Case(800, 784, "", 10, 5, "uint8"),
    "format-int64": Case(40000, 256, "--samples 500", dtype="int64"),
    "format-int64-compressed": Case(20000, 256, "--samples 500", dtype="int64", is_compressed=True),
    "format-float16": Case(40000, 512, "--samples 500", dtype="float16"),
    "format-csv": Case(40000, 100, "--samples 500", dtype="float64", suffix="csv"),
    "format-csv-compressed": Case(8000, 100, "--samples 500", dtype="float64", suffix="csv.gz"),
    "format-csv-bytes": Case(10000, 784, "--samples 500", dtype="uint8", suffix="csv"),
    "option-scale": Case(2000, 2048, "--method wasserstein --scale standard", dtype="uint8"),
    "option-pca": Case(1500, 1500, "--method wasserstein --pca 20"),
    "option-shrinkage": Case(600, 512, "--method otdd --shrinkage 0.1", 2),
    "option-exact-labels": Case(3000, 16, "--method otdd --label-distance exact", 2),
    "option-reference-size": Case(500, 512, "--method wte --reference-size 6000", 5, 3),
    "option-noise": Case(1500, 1024, "--preset paper", 10, 2, "uint8"),
    "memory-16": Case(4000, 700, "--method wasserstein --memory 16"),
    "memory-900": Case(6000, 700, "--method wasserstein"),
    "threads-1": Case(2000, 64, "--threads 1", 10, 4),
    "threads-8": Case(2000, 64, "--threads 8", 10, 4),
    "threads-32": Case(600, 512, "--threads 32", 2, 6),
    "threads-32-stored": Case(2500, 16, "--method otdd --threads 32", 3, 5),
    "method-estimate": Case(1000, 64, "--method estimate", 5, 6),
    "method-sinkhorn": Case(4000, 16, "--method sinkhorn --epsilon 0.2"),
    "method-gromov": Case(1000, 256, "--method gromov"),
    "method-sliced": Case(20000, 256, "--method sliced --projections 200"),
    "method-mmd": Case(6000, 256, "--method mmd"),
    "method-proxy-a": Case(4000, 1024, "--method proxy-a", dtype="uint8"),
}


def write_tasks(case: Case, directory: Path) -> list[Path]:
    random = np.random.default_rng(0)
    labels = np.arange(case.row_count) % case.class_count
    paths = [directory / f"task{index}.{case.suffix}" for index in range(case.task_count)]
    for path in paths:
        features = random.standard_normal((case.row_count, case.feature_count), np.float32)
        features += random.standard_normal((case.class_count, case.feature_count), np.float32)[labels]
        if case.is_skewed:
            features[:, 0] = np.exp(2 * features[:, 0])
        # The division keeps float64 values from being narrowed to float32.
        values = np.clip(128 + 30 * features, 0, 255) if "int" in case.dtype else features.astype(case.dtype) / 3
        if case.suffix == "npz":
            save = np.savez_compressed if case.is_compressed else np.savez
            save(path, x=values.astype(case.dtype), y=labels)
        else:
            header = ",".join([*(f"x{index}" for index in range(case.feature_count)), "label"])
            table = np.column_stack([values.astype(case.dtype), labels])
            np.savetxt(path, table, "%.17g", ",", header=header, comments="")
    return paths


def measure_case(program: str, case: Case) -> tuple[float, float]:
    """The estimate and the peak, in megabytes."""
    options = case.options.split() + ([] if "--samples" in case.options else ["--samples", "all"])
    with tempfile.TemporaryDirectory() as directory:
        arguments = [*write_tasks(case, Path(directory)), *options, "--no-cache", "--json"]
        estimate = run(program, "inspect", *arguments).output["memory_bytes"] / 1e6
        return estimate, run(program, "compare", *arguments).megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", default=CLI)
    parser.add_argument("cases", nargs="*", default=[""], metavar="CASE")
    arguments = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(arguments.cases))]
    if not names:
        parser.error(f"no case starts with {arguments.cases}")
    print(f"{'case':<24}{'estimate, MB':>14}{'peak, MB':>10}{'ratio':>7}")
    ratios = []
    for name in names:
        estimate, peak = measure_case(arguments.cli, CASES[name])
        ratios.append(estimate / peak)
        print(f"{name:<24}{estimate:>14.0f}{peak:>10.0f}{ratios[-1]:>7.2f}", flush=True)
    print(f"estimate / peak: minimum {min(ratios):.2f}, median {np.median(ratios):.2f}, maximum {max(ratios):.2f}")
    sys.exit(min(ratios) < 1)


if __name__ == "__main__":
    main()
