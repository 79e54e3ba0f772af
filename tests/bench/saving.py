"""Times saving rows beside the library that a notebook would use, on Fashion-MNIST and on a generated table.

    python tests/bench/saving.py

Taskscape's time includes reading the source's rows again, whereas a baseline starts from memory.
"""

import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from PIL import Image

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/taskscape-bench-save"


def save_images(directory: Path, dataset: inputs.Dataset) -> None:
    for label in np.unique(dataset[1]):
        (directory / str(label)).mkdir(parents=True)
    for index, (image, label) in enumerate(zip(*dataset, strict=True)):
        Image.fromarray(image).save(directory / str(label) / f"{index}.png")


def report_times(source: Path, name: str, save_baseline: Callable[[Path], object]) -> None:
    output = subprocess.check_output([PROGRAM, source.with_name(name), source], text=True)
    seconds = float(re.findall(r"save ([\d.]+) s", output)[0])
    start = time.perf_counter()
    save_baseline(source.with_name(f"baseline-{name}"))
    baseline_seconds = time.perf_counter() - start
    print(f"| {name} | {seconds:.2f} s | {baseline_seconds:.2f} s | {baseline_seconds / seconds:.1f}× |", flush=True)


def main() -> None:
    x, y = inputs.fashion()
    pixels = pd.DataFrame(x.reshape(len(x), -1)).add_prefix("pixel").assign(label=y)
    random, row_count = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(random.normal(size=(row_count, 7)).round(4)).add_prefix("value")
    table = table.assign(region=random.choice(list("abcde"), row_count), label=random.integers(4, size=row_count))
    with tempfile.TemporaryDirectory() as directory:
        images_path, table_path = Path(directory, "source.npz"), Path(directory, "source.csv")
        np.savez(images_path, x=x, y=y)
        table.to_csv(table_path, index=False)
        report_times(images_path, "images.npz", lambda path: np.savez(path, x=x, y=y))
        report_times(images_path, "images.csv", lambda path: pixels.to_csv(path, index=False))
        report_times(images_path, "images.parquet", pixels.to_parquet)
        report_times(images_path, "images", lambda path: save_images(path, (x, y)))
        report_times(table_path, "table.csv", lambda path: table.to_csv(path, index=False))
        report_times(table_path, "table.parquet", table.to_parquet)


if __name__ == "__main__":
    main()
