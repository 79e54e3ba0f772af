"""Plants faults in 6,000 Fashion-MNIST images for docs/cleaning.md, and measures what cleaning them gains."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from inputs import fashion
from sklearn.linear_model import LogisticRegression


def plant_faults(directory: Path) -> None:
    """Writes train.npz, with 600 wrong labels, 200 noisy images and 100 rows of test.npz."""
    random = np.random.default_rng(0)
    x, y = (array[:6000].copy() for array in fashion())
    test_x, test_y = (array[:2000] for array in fashion("t10k"))
    flipped, noisy, leaked, _ = np.split(random.permutation(len(y)), [600, 800, 900])
    y[flipped] = (y[flipped] + random.integers(1, 10, len(flipped))) % 10
    x[noisy] = np.clip(x[noisy] + random.normal(0, 64, x[noisy].shape), 0, 255)
    x[leaked], y[leaked] = test_x[: len(leaked)], test_y[: len(leaked)]
    np.savez(directory / "train.npz", x=x, y=y)
    np.savez(directory / "test.npz", x=test_x, y=test_y)
    np.savez(directory / "planted.npz", flipped=flipped, noisy=noisy, leaked=leaked)


def report_gain(directory: Path, cleaned: Path) -> None:
    """The accuracy is on the 8,000 test images that the audit did not see."""
    kept = np.load(cleaned)["source_row"]
    planted = np.load(directory / "planted.npz")
    for kind, rows in planted.items():
        print(f"{kind}: {np.isin(rows, kept, invert=True).sum()} of {len(rows)} removed")
    others = np.setdiff1d(np.arange(6000), np.concatenate(list(planted.values())))
    print(f"others: {np.isin(others, kept, invert=True).sum()} of {len(others)} removed")
    test_x, test_y = (array[2000:] for array in fashion("t10k"))
    for path in (directory / "train.npz", cleaned):
        with np.load(path) as file, warnings.catch_warnings(action="ignore"):
            model = LogisticRegression().fit(file["x"].reshape(-1, 784) / np.float32(255), file["y"])
        print(f"{path.name}: accuracy {model.score(test_x.reshape(-1, 784) / np.float32(255), test_y):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("cleaned", type=Path, nargs="?", help="the saved task; without it, the faults are planted")
    arguments = parser.parse_args()
    if arguments.cleaned:
        report_gain(arguments.directory, arguments.cleaned)
    else:
        plant_faults(arguments.directory)


if __name__ == "__main__":
    main()
