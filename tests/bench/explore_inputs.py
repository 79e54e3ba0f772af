"""Writes the million-row inputs of taskscape-bench-explore: table.csv, and images.npz from repeated MNIST images.

python tests/bench/explore_inputs.py train-images-idx3-ubyte.gz train-labels-idx1-ubyte.gz OUTPUT_DIRECTORY
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from embedding import read_images

ROW_COUNT = 1_000_000


def main() -> None:
    images_path, labels_path, output_directory = map(Path, sys.argv[1:])
    labels = np.frombuffer(gzip.decompress(labels_path.read_bytes()), np.uint8, offset=8)
    rows = np.arange(ROW_COUNT) % len(labels)
    np.savez(output_directory / "images.npz", x=read_images(images_path)[rows].reshape(-1, 28, 28), y=labels[rows])

    random = np.random.default_rng(0)
    values = random.normal(size=(ROW_COUNT, 12)) + 2 * random.normal(size=(10, 12))[labels[rows]]
    values[random.random(values.shape) < 0.01] = np.nan
    table = pd.DataFrame(values.round(3), columns=[f"sensor_{letter}" for letter in "abcdefghijkl"])
    table.insert(0, "patient_id", [f"P{number}" for number in random.permutation(ROW_COUNT)])
    table.insert(1, "site", random.choice(["Oslo", "Lima", "Perth", "Accra"], ROW_COUNT))
    table["label"] = labels[rows]
    table.to_csv(output_directory / "table.csv", index=False)


if __name__ == "__main__":
    main()
