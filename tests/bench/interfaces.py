"""Times each feature through the app, the command line and Python, on a small and a large generated input.

PYTHONPATH=build/python xvfb-run python tests/bench/interfaces.py [FEATURE...]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import taskscape
from PIL import Image

# By file name: the arrays that the file holds, or its name where Python reads the file too.
Tasks = dict[str, Any]

BIN = Path(__file__).resolve().parents[2] / "build/bin"
METHODS = ["otdd", "wte", "estimate", "wasserstein", "sinkhorn", "gromov", "sliced", "mmd", "proxy-a"]
TRAINED_METHODS = ["leep", "task2vec", "forward", "finetune"]
OUTPUTS = ["library", "save", "figures"]
# The number of tasks that each query takes.
QUERIES = {"explain": 2, "shift": 2, "rank": 3, "order": 3, "sweep": 3, "audit": 1, "select": 3}
# The rows of a small and of a large task.
ROW_COUNTS = {"arrays": (150, 3000), "tables": (150, 30_000), "text": (30, 600), "photographs": (7, 35)}
CLASS_COUNT = 7


def write_arrays(name: str, labels: Any, random: np.random.Generator) -> Tasks:
    """Heavy-tailed rows around class centres that all tasks share."""
    width = 12 if len(labels) < 1000 else 384
    centres = np.random.default_rng(0).normal(size=(CLASS_COUNT, width))
    x = (random.standard_t(5, (len(labels), width)) + centres[labels] + random.uniform(0, 0.4)).astype(np.float32)
    np.savez(name, x=x, y=labels)
    return {f"{name}.npz": (x, labels)}


def write_table(name: str, labels: Any, random: np.random.Generator) -> Tasks:
    """An identifier, a skewed amount, a category and a column with missing values."""
    lines = ["id,amount,region,age,label"]
    for index, label in enumerate(labels):
        age = "" if random.random() < 0.1 else f"{random.normal(30 + 3 * label, 9):.0f}"
        region = "abcde"[(label + random.integers(3)) % 5]
        lines.append(f"{index},{random.lognormal(label / 4):.2f},{region},{age},class{label}")
    Path(f"{name}.csv").write_text("\n".join(lines))
    return {f"{name}.csv": f"{name}.csv"}


def write_text(name: str, labels: Any, random: np.random.Generator) -> Tasks:
    """Random sequences of the README's words."""
    words = [word for word in (BIN.parents[1] / "README.md").read_text().split() if word.isalpha()]
    lines = [f"{' '.join(random.choice(words, random.integers(8, 30)))},class{label}" for label in labels]
    Path(f"{name}.csv").write_text("\n".join(["text,label", *lines]))
    return {f"{name}.csv": f"{name}.csv"}


def write_photographs(name: str, labels: Any, random: np.random.Generator) -> Tasks:
    shutil.rmtree(name, ignore_errors=True)
    for index, label in enumerate(labels):
        directory = Path(name) / f"class{label % 2}"
        directory.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(random.integers(256, size=(12, 16, 3), dtype=np.uint8))
        image.resize((500, 375), Image.Resampling.BICUBIC).save(directory / f"{index}.jpg")
    return {name: name}


WRITERS = {"arrays": write_arrays, "tables": write_table, "text": write_text, "photographs": write_photographs}


def write_tasks(feature: str, size_index: int) -> Tasks:
    """Tasks with unequal classes."""
    kind = feature if feature in WRITERS else "arrays"
    row_count = ROW_COUNTS[kind][size_index]
    random = np.random.default_rng(row_count)
    frequencies = np.arange(1, CLASS_COUNT + 1)
    tasks: Tasks = {}
    for index in range(QUERIES.get(feature, 3)):
        labels = random.choice(CLASS_COUNT, row_count, p=frequencies / frequencies.sum())
        tasks |= WRITERS[kind](f"task{index}", labels, random)
    return tasks


def get_method(feature: str) -> str:
    return "otdd" if feature in QUERIES else feature if feature in METHODS + TRAINED_METHODS else "both"


def time_app(tasks: Tasks, feature: str) -> float:
    view = feature if feature in [*QUERIES, *OUTPUTS] else "matrices"
    return float(subprocess.check_output([str(BIN / "taskscape-bench-app"), get_method(feature), view, *tasks]))


def time_command_line(tasks: Tasks, feature: str) -> float:
    arguments = {
        "library": ["library", "create", "library"],
        "save": ["compare", "--output", "result.h5"],
        "figures": ["compare", "--figures", "figures"],
    }.get(feature, [feature] if feature in QUERIES else ["compare", "--method", get_method(feature)])
    start = time.perf_counter()
    subprocess.check_output([str(BIN / "taskscape-cli"), *arguments, *tasks, "--no-cache", "--quiet"])
    return time.perf_counter() - start


def time_python(tasks: Tasks, feature: str) -> float:
    """A notebook's heatmaps substitute for the figures."""
    execution: dict[str, Any] = {"cache": False, "progress": False}
    values = list(tasks.values())
    start = time.perf_counter()
    if feature == "library":
        taskscape.Library("library", **execution).create(tasks)
    elif feature in QUERIES:
        arguments = (
            [values[:-1], values[-1]] if feature in ("rank", "select") else values if len(values) < 3 else [tasks]
        )
        getattr(taskscape, feature)(*arguments, **execution)
    else:
        result = taskscape.compare(tasks, [get_method(feature)], **execution)
        if feature == "save":
            result.save("result.h5")
        elif feature == "figures":
            result._repr_html_()
    return time.perf_counter() - start


def measure_seconds(time_once: Callable[[Tasks, str], float], tasks: Tasks, feature: str) -> float:
    """The median of three runs, or a single run if that takes over a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times[:1]) < 1:
        shutil.rmtree("library", ignore_errors=True)
        times.append(time_once(tasks, feature))
    return statistics.median(times)


def format_seconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.update(
            XDG_CONFIG_HOME=directory, XDG_DATA_HOME=directory, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}"
        )
        for feature in sys.argv[1:] or [*METHODS, *QUERIES, *OUTPUTS, *list(WRITERS)[1:], *TRAINED_METHODS]:
            times = []
            for size_index in range(2):
                tasks = write_tasks(feature, size_index)
                times += [
                    measure_seconds(timer, tasks, feature) for timer in (time_app, time_command_line, time_python)
                ]
            print(f"| `{feature}` |", " | ".join(map(format_seconds, times)), "|", flush=True)


if __name__ == "__main__":
    main()
