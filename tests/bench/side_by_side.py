"""Times taskscape-cli against the oracle, whole process against whole process, and checks that they agree.

    pip install -r tests/bench/requirements.txt
    python tests/bench/side_by_side.py [--data FOLDER] [CASE ...]

docs/performance.md says what FOLDER holds. Cases that need it are skipped without it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inputs
import numpy as np
from inputs import Dataset, first

ROOT = Path(__file__).resolve().parents[2]
CLI = str(ROOT / "build/bin/taskscape-cli")
ORACLES = ROOT / "tests/oracle"
# These can halve BLAS's speed, for either side.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: Any
    cpu_seconds: float = 0


def run(*command: object) -> Run:
    """GNU time reads the peak memory, since a child of this process would inherit its peak."""
    start = time.perf_counter()
    words = ["time", "--format", "%U %S %M", *map(str, command)]
    done = subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    user_seconds, system_seconds, kibibytes = map(float, done.stderr.split()[-3:])
    return Run(seconds, kibibytes * 1024 / 1e6, json.loads(done.stdout), user_seconds + system_seconds)


def ours(*words: object) -> Run:
    """The median of three."""
    runs = [run(CLI, "compare", *words, "--samples", "all", "--no-cache", "--json") for _ in range(3)]
    return sorted(runs, key=lambda each: each.seconds)[1]


def disagreement(mine: Any, theirs: Any) -> float:
    return float(np.max(np.abs(np.array(mine) - theirs) / np.maximum(theirs, 1e-300)))


def report(title: str, peer_seconds: float, mine: Run, remark: str) -> None:
    times = f"{peer_seconds:.2f} s | {mine.seconds:.2f} s | {peer_seconds / mine.seconds:.1f}×"
    print(f"| {title} | {times} | {mine.megabytes:.0f} MB | {remark} |", flush=True)


class Benchmarks:
    """Each public method is a case."""

    def __init__(self, data: Path, scratch: Path) -> None:
        self._data = data
        self._scratch = scratch
        self._baseline: float | None = None

    def _nist(self, *names: str, rows: int = 10000) -> list[Dataset]:
        return [first(inputs.nist(self._data, name), rows) for name in names]

    def _against_oracle(self, title: str, datasets: list[Dataset], method: str = "otdd") -> tuple[Run, Run]:
        files = inputs.save(self._scratch, datasets)
        theirs = run(sys.executable, ORACLES / "oracle.py", *files, "--method", method)
        mine = ours(*files, "--method", method)
        keys = ["otdd", "labels"] if method == "both" else ["otdd"]
        error = max(disagreement(mine.output[key]["squared"], theirs.output[key]["squared"]) for key in keys)
        fit = mine.output.get("wte_against_otdd")
        report(title, theirs.seconds, mine, f"{error:.0e}" + (f"; r = {fit['pearson']:.4f}" if fit else ""))
        if error > 5e-5:
            sys.exit("That is more than the 5e-5 allowed.")
        return mine, theirs

    def _against_pot(self, title: str, datasets: list[Dataset], method: str, *options: str) -> None:
        files = inputs.save(self._scratch, datasets)
        theirs = run(sys.executable, ORACLES / "peers.py", method, *files, options[-1])
        mine = ours(*files, "--method", method, *options)
        error = disagreement(mine.output[method]["squared"], theirs.output[method]["squared"])
        report(title, theirs.seconds, mine, f"{error:.0e}")

    def pair(self) -> None:
        title = "OTDD, MNIST × Fashion, 10,000 × 10,000"
        self._baseline = self._against_oracle(title, self._nist("mnist", "fashion"))[1].seconds

    def full_rank(self) -> None:
        self._against_oracle("OTDD, KMNIST × Fashion, 10,000 × 10,000", self._nist("kmnist", "fashion"))

    def coprime(self) -> None:
        self._against_oracle("OTDD, MNIST × USPS, 10,000 × 7,291", self._nist("mnist", "usps"))

    def floats(self) -> None:
        pair = [inputs.embeddings(1, 10000, 512, 10), inputs.embeddings(2, 9000, 512, 10)]
        self._against_oracle("OTDD, float32, 512 wide, 10,000 × 9,000", pair)

    def nist(self) -> None:
        tasks = self._nist("mnist", "emnist", "fashion", "kmnist", "usps")
        mine, theirs = self._against_oracle("Five *NIST tasks, both methods", tasks, "both")
        labels = Run(mine.output["seconds"]["labels"], mine.megabytes, None)
        report("Their label table alone", theirs.output["seconds"]["labels"], labels, "")

    def cifar(self) -> None:
        self._against_oracle("Split-CIFAR100, both methods", inputs.split_cifar100(self._data), "both")

    def whole(self) -> None:
        if self._baseline is None:
            self.pair()
        mine = ours(*inputs.save(self._scratch, self._nist("mnist", "fashion", rows=60000)), "--method", "otdd")
        title = "OTDD, 60,000 × 60,000, against the oracle's 10,000 × 10,000"
        report(title, self._baseline or 0, mine, f"OTDD² = {mine.output['otdd']['squared'][0][1]:.5f}")

    def tiny(self) -> None:
        pair = [first(inputs.fashion(), 100), first(inputs.fashion("t10k"), 100)]
        self._against_oracle("Two tasks of 100 rows, both methods", pair, "both")

    def awkward(self) -> None:
        for title, pair in inputs.awkward_pairs():
            self._against_oracle(f"OTDD, {title}", pair)

    def ranking(self) -> None:
        shapes = [(10000, 1000), (5000, 100), (2000, 10), (3000, 40), (4000, 200)] * 6
        sources = [inputs.embeddings(seed + 1, rows, 768, classes) for seed, (rows, classes) in enumerate(shapes)]
        target, *files = inputs.save(self._scratch, [inputs.embeddings(0, 2000, 768, 20), *sources])
        theirs = [run(sys.executable, ORACLES / "oracle.py", file, target, "--method", "otdd") for file in files]
        mine = ours(*files, "--target", target, "--method", "otdd")
        expected = [each.output["otdd"]["squared"][0][1] for each in theirs]
        error = disagreement(mine.output["otdd"]["squared"][-1][:-1], expected)
        report("Ranking 30 sources by OTDD", sum(each.seconds for each in theirs), mine, f"{error:.0e}")

    def sinkhorn(self) -> None:
        pair = [first(inputs.fashion(), 5000), first(inputs.fashion("t10k"), 5000)]
        options = ("--epsilon-scale", "absolute", "--epsilon", "2.7")
        self._against_pot("Sinkhorn against POT, 5,000 × 5,000", pair, "sinkhorn", *options)

    def gromov(self) -> None:
        pair = [first(inputs.fashion(), 2000), inputs.embeddings(1, 2000, 512, 10)]
        self._against_pot("Gromov-Wasserstein against POT, 2,000 × 2,000", pair, "gromov", "--label-weight", "0")

    def library(self) -> None:
        files = inputs.save(self._scratch, inputs.class_subsets(210))
        seconds = []
        for count in (20, 200):
            folder = self._scratch / f"library{count}"
            run(CLI, "library", "create", folder, *files[:10], "--no-cache", "--json")
            seconds.append(run(CLI, "library", "add", folder, *files[10 : 10 + count], "--no-cache", "--json").seconds)
        print(f"Placing 20 tasks takes {seconds[0]:.2f} s, and 200 take {seconds[1] / seconds[0]:.1f} times that.")

    def _alone(self, datasets: list[Dataset], *options: str) -> Run:
        return run(CLI, "compare", *inputs.save(self._scratch, datasets), "--no-cache", "--json", *options)

    def growth(self) -> None:
        def line(title: str, inputs_by_size: dict[int, list[Dataset]]) -> None:
            runs = {
                size: self._alone(each, "--method", "otdd", "--samples", "all") for size, each in inputs_by_size.items()
            }
            print(
                title,
                *(f"{size:,}: {each.seconds:.2f} s, {each.megabytes:.0f} MB" for size, each in runs.items()),
                sep=" | ",
            )

        def pair(rows: int, width: int, classes: int) -> list[Dataset]:
            return [inputs.embeddings(seed, rows, width, classes) for seed in (1, 2)]

        x, y = inputs.fashion()
        line("Rows", {n: [(x[:n], y[:n]), (x[-n:], y[-n:])] for n in (3750, 7500, 15000, 30000)})
        line("Width", {width: pair(5000, width, 10) for width in (32, 128, 512, 2048)})
        line("Classes", {classes: pair(5000, 512, classes) for classes in (2, 10, 100, 1000)})

    def agreement(self) -> None:
        groups = {
            "*NIST at 2,000 rows": self._nist("mnist", "emnist", "fashion", "kmnist", "usps", rows=60000),
            "Split-CIFAR100": inputs.split_cifar100(self._data),
            "CIFAR100, split at random": inputs.split_cifar100(self._data, seed=7),
            "12 subsets of Fashion": inputs.class_subsets(12),
        }
        for title, tasks in groups.items():
            output = self._alone(tasks, "--method", "otdd,estimate", "--samples", "2000").output
            exact, wte, estimate = (np.array(output[key]["squared"]) for key in ("otdd", "wte", "estimate"))
            ratios = wte[exact > 0] / exact[exact > 0]
            pearson, error = output["wte_against_otdd"]["pearson"], disagreement(estimate**0.5, exact**0.5)
            print(f"| {title} | {pearson:.4f} | {ratios.min():.2f} to {ratios.max():.2f} | {error:.1%} |")


def main() -> None:
    cases: dict[str, Callable[[Benchmarks], None]] = {
        name: case for name, case in vars(Benchmarks).items() if not name.startswith("_")
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--data", type=Path, default=Path("data"), metavar="FOLDER")
    arguments = parser.parse_args()
    print("| Work | Peer | Taskscape | Faster by | Peak memory | Largest difference |\n|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(arguments.data, Path(scratch))
        for name in arguments.cases or cases:
            try:
                cases[name](benchmarks)
            except FileNotFoundError as error:
                print(f"Skipped {name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
