"""Times the CUDA backend beside the CPU backend and FlashSinkhorn, and the learner on both, with generated data.

It fails if the two backends disagree. scripts/gpu-check bundles it for another machine.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

COST_TOLERANCE = 1e-10
LABEL_TOLERANCE = 5e-5
SINKHORN_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Case:
    work: str
    row_count: int
    feature_count: int
    dtype: str
    class_count: int = 10
    repeat_count: int = 3
    memory_megabytes: int = 450
    runs_on_cpu: bool = True


CASES = {
    "bytes-6k": Case("transport", 6_000, 784, "uint8"),
    "bytes-20k": Case("transport", 20_000, 784, "uint8"),
    "bytes-60k": Case("transport", 60_000, 784, "uint8"),
    "floats-5k": Case("transport", 5_000, 784, "float32"),
    "floats-20k": Case("transport", 20_000, 784, "float32"),
    "floats-60k": Case("transport", 60_000, 784, "float32"),
    "narrow-100k": Case("transport", 100_000, 32, "float32", repeat_count=1),
    "floats-200k": Case("transport", 200_000, 384, "float32", repeat_count=1, runs_on_cpu=False),
    "floats-1m": Case("transport", 1_000_000, 384, "float32", repeat_count=1, memory_megabytes=4000, runs_on_cpu=False),
    "labels-10": Case("labels", 20_000, 784, "uint8"),
    "labels-40": Case("labels", 40_000, 384, "float32", class_count=40),
    "labels-100": Case("labels", 10_000, 3072, "uint8", class_count=100),
    "labels-500": Case("labels", 10_000, 384, "float32", class_count=500),
}
SINKHORN_CASE = "floats-60k"


def generate_rows(case: Case, seed: int) -> Any:
    """Gaussian classes on up to 64 shared axes whose variance decays as 1 / k, with noise in every feature."""
    axis_count = min(64, case.feature_count)
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((case.feature_count, axis_count)))[0].T
    axes = (axes / np.sqrt(np.arange(1, axis_count + 1))[:, None]).astype(np.float32)
    random = np.random.default_rng(seed)
    centres = 0.7 * random.standard_normal((case.class_count, axis_count), dtype=np.float32)
    latent = random.standard_normal((case.row_count, axis_count), dtype=np.float32)
    latent += np.repeat(centres, case.row_count // case.class_count, axis=0)
    rows = random.standard_normal((case.row_count, case.feature_count), dtype=np.float32)
    rows *= 0.5 / math.sqrt(case.feature_count)
    rows += latent @ axes
    if case.dtype == "uint8":
        return np.clip(128 + 40 * rows / rows.std(), 0, 255).astype(np.uint8)
    return rows


@contextmanager
def write_inputs(case: Case) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("source", "target")]
        for seed, path in enumerate(paths, 1):
            generate_rows(case, seed).tofile(path)
        yield paths


def run_program(arguments: list[Any], timeout: float) -> str:
    environment = dict(os.environ)
    if "TASKSCAPE_LIBRARY_PATH" in environment:
        environment["LD_LIBRARY_PATH"] = environment["TASKSCAPE_LIBRARY_PATH"]
    command = [str(argument) for argument in arguments]
    return subprocess.run(
        command, env=environment, timeout=timeout, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def time_backend(case: Case, device: str, paths: list[Path], options: argparse.Namespace) -> dict[str, Any]:
    """Returns the last repeat's results, with the median of all repeats as `seconds`."""
    arguments = [case.work, device, case.dtype, case.feature_count, case.class_count, case.repeat_count]
    output = run_program(
        [options.programs / "taskscape-bench-gpu", *arguments, case.memory_megabytes, *paths], options.timeout
    )
    runs = [json.loads(line) for line in output.splitlines()]
    result: dict[str, Any] = runs[-1] | {"seconds": statistics.median(run["seconds"] for run in runs)}
    line = f"  {device:4} {result['seconds']:7.3f} s ({', '.join(format(run['seconds'], '.3f') for run in runs)})"
    if case.work == "transport":
        line += f", {result['row_scans'] / case.row_count:.1f} scans a row"
    if device == "cuda":
        line += f", GPU busy {result['device_seconds']:.3f} s, opened in {result['start_seconds']:.2f} s"
    print(line)
    return result


def time_flash_sinkhorn(case: Case, paths: list[Path], exact_cost: float, timeout: float) -> None:
    """Prints each setting's time and error, from the fastest schedule until one reaches SINKHORN_TOLERANCE."""
    import torch
    from flash_sinkhorn import SamplesLoss

    source, target = (
        torch.from_numpy(np.fromfile(path, case.dtype).reshape(case.row_count, -1)).float().cuda() for path in paths
    )
    # The entropic bias is at most epsilon log(n). A larger epsilon may still pass, since too few iterations err in
    # the other direction.
    safe_epsilon = SINKHORN_TOLERANCE * exact_cost / math.log(case.row_count)
    SamplesLoss("sinkhorn", blur=math.sqrt(safe_epsilon), scaling=0.1)(source, target).item()
    deadline = time.perf_counter() + timeout
    for scaling in (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995):
        errors = []
        for epsilon in (safe_epsilon, 4 * safe_epsilon, 16 * safe_epsilon):
            start = time.perf_counter()
            if start > deadline:
                print(f"  FlashSinkhorn did not reach an error of {SINKHORN_TOLERANCE} before the timeout")
                return
            cost = SamplesLoss("sinkhorn", blur=math.sqrt(epsilon), scaling=scaling)(source, target).item()
            errors.append(cost / exact_cost - 1)
            seconds = time.perf_counter() - start
            print(f"  FlashSinkhorn {seconds:7.3f} s, error {errors[-1]:+.1e} ({scaling=}, {epsilon=:.2g})")
        if min(map(abs, errors)) <= SINKHORN_TOLERANCE:
            return


def run_case(name: str, options: argparse.Namespace) -> bool:
    """Returns whether the backends agree."""
    case = CASES[name]
    print(f"{name}: {case.work}, {case.row_count} rows a side, {case.feature_count} {case.dtype} features")
    with write_inputs(case) as paths:
        values = np.array(time_backend(case, "cuda", paths, options)["values"])
        error = 0.0
        if case.runs_on_cpu:
            error = np.abs(values / time_backend(case, "cpu", paths, options)["values"] - 1).max()
            print(f"  maximum relative difference {error:.1e}")
        if name == SINKHORN_CASE and options.sinkhorn_timeout > 0 and importlib.util.find_spec("flash_sinkhorn"):
            time_flash_sinkhorn(case, paths, values[0], options.sinkhorn_timeout)
    return bool(error <= (COST_TOLERANCE if case.work == "transport" else LABEL_TOLERANCE))


def time_learner(options: argparse.Namespace) -> None:
    if not (options.programs / "taskscape-learn").exists():
        return
    print("learner: a training step on 64 images, and the ground cost of 64 × 64 images")
    for model in ("cnn", "wrn"):
        for device, thread_count, step_count in (("cuda", 1, 200), ("cpu", os.cpu_count(), 20)):
            arguments = [model, thread_count, 64, step_count, 64, 32, device]
            output = run_program([options.programs / "taskscape-bench-learn", *arguments], options.timeout)
            step_seconds, cost_seconds = map(float, output.split())
            print(f"  {model} on {device:4} {1000 * step_seconds:7.2f} ms, {cost_seconds:.3f} s")


def main() -> int:
    names = ["learner", *CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="the directory of the benchmarks")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for each program")
    parser.add_argument("--sinkhorn-timeout", type=float, default=120, help="seconds for FlashSinkhorn; 0 skips it")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(names):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    print(f"{os.cpu_count()} processors")
    failures = []
    for name in options.cases or names:
        try:
            if name == "learner":
                time_learner(options)
            elif not run_case(name, options):
                failures.append(name)
        except subprocess.SubprocessError as error:
            print(f"  {error}")
            failures.append(name)
    if failures:
        print(f"Failed: {', '.join(failures)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
