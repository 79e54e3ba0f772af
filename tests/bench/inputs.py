"""The benchmarks' datasets, as .npz files with `x` and `y`, which every program reads alike."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse
from PIL import Image
from sklearn.preprocessing import normalize

Dataset = tuple[Any, Any]
FASHION = Path("/usr/share/datasets/fashion-mnist")


def idx_pair(prefix: Path) -> Dataset:
    def read(suffix: str, header: int) -> Any:
        with gzip.open(f"{prefix}-{suffix}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def fashion(split: str = "train") -> Dataset:
    return idx_pair(FASHION / split)


def nist(data: Path, name: str) -> Dataset:
    """All are upright and 28 × 28."""
    if name == "mnist":
        return idx_pair(data / "mnist/train")
    if name == "emnist":
        x, y = idx_pair(data / "emnist/emnist-mnist-test")
        return x.transpose(0, 2, 1), y
    if name == "kmnist":
        x, y = (np.load(data / f"kmnist/kmnist-test-{part}.npz")["arr_0"] for part in ("imgs", "labels"))
        return x, y
    if name == "usps":
        with h5py.File(data / "usps/usps.h5") as file:
            x, y = np.rint(file["train/data"][:] * 255).astype(np.uint8), file["train/target"][:]
        return np.array([Image.fromarray(a.reshape(16, 16)).resize((28, 28), Image.Resampling.BILINEAR) for a in x]), y
    return fashion()


def first(dataset: Dataset, rows: int = 10000) -> Dataset:
    return dataset[0][:rows], dataset[1][:rows]


def split_cifar100(data: Path, seed: int | None = None) -> list[Dataset]:
    """Task k holds the classes k, k + 10, ..., k + 90, or with a seed ten at random."""
    with np.load(data / "cifar100/cifar100_150_per_class.npz") as file:
        x, y = file["x"], file["y"]
    tasks = (y if seed is None else np.random.default_rng(seed).permutation(100)[y]) % 10
    return [(x[tasks == k], y[tasks == k]) for k in range(10)]


def embeddings(seed: int, rows: int, width: int, classes: int) -> Dataset:
    """Like a network's features: float32, with a falling spectrum that all seeds share, around class centres."""
    axes = np.linalg.qr(np.random.default_rng(width).normal(size=(width, width)))[0]
    axes *= np.arange(1, width + 1)[:, None] ** -0.5
    random = np.random.default_rng(seed)
    y = random.permutation(rows) % classes
    spreads = random.uniform(0.7, 1.3, (classes, width))
    x = random.normal(size=(classes, width))[y] + spreads[y] * random.normal(size=(rows, width))
    return (x @ axes).astype(np.float32), y


def generate_tfidf(seed: int, row_count: int, column_count: int, class_count: int) -> Dataset:
    """Sparse unit rows of words that follow Zipf's law. A quarter of the words are shifted by the row's class."""
    random = np.random.default_rng(seed)
    y = np.arange(row_count) % class_count
    rows = np.repeat(np.arange(row_count), np.maximum(5, random.lognormal(np.log(140), 0.5, row_count).astype(int)))
    frequencies = 1 / (np.arange(column_count) + 2.7)
    words = random.choice(column_count, len(rows), p=frequencies / frequencies.sum())
    words = np.where(random.random(len(rows)) < 0.25, (words + 997 * (y[rows] + 1) + 3 * seed) % column_count, words)
    x = scipy.sparse.csr_matrix((np.log(words + 3.0), (rows, words)), shape=(row_count, column_count))
    return normalize(x).astype(np.float32), y


def awkward_pairs() -> Iterator[tuple[str, list[Dataset]]]:
    random = np.random.default_rng(0)

    def labelled(*tables: Any) -> list[Dataset]:
        return [(x, random.integers(0, 4, len(x))) for x in tables]

    def normal(rows: int, width: int) -> Any:
        return random.normal(size=(rows, width))

    yield "heavy ties", labelled(*(random.integers(0, 3, (rows, 4)).astype(float) for rows in (3000, 2999)))
    yield "duplicates", labelled(np.repeat(normal(300, 50), 10, 0), np.repeat(normal(500, 50), 5, 0))
    yield "one feature", labelled(normal(5000, 1), normal(4001, 1) * 2)
    yield "12,000 rows against 50", [first(fashion(), 12000), first(fashion("t10k"), 50)]
    by_class = [(x[np.argsort(y)], np.sort(y)) for x, y in (first(fashion(), 3000), first(fashion("t10k"), 3000))]
    yield "rows sorted by class", by_class
    yield "scale 1e-4", labelled(normal(3000, 64) * 1e-4, normal(2500, 64) * 1e-4)
    yield "scale 1e9", labelled(normal(3000, 64) * 1e9, normal(2500, 64) * 1e9)
    clusters = normal(4, 64) * 1e5
    yield "clusters 1e5 apart", [(x + clusters[y], y) for x, y in labelled(normal(4000, 64), normal(4000, 64))]
    skewed = [(normal(3000, 100), np.minimum(random.geometric(share, 3000), 12)) for share in (0.9, 0.4)]
    yield "unbalanced classes", skewed


def class_subsets(count: int) -> list[Dataset]:
    """Tasks of 1,000 rows from five of Fashion-MNIST's classes."""
    x, y = fashion()
    random = np.random.default_rng(0)
    pools = (np.flatnonzero(np.isin(y, random.choice(10, 5, replace=False))) for _ in range(count))
    return [(x[rows], y[rows]) for rows in (random.choice(pool, 1000, replace=False) for pool in pools)]


def save(folder: Path, datasets: list[Dataset]) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [str(folder / f"task{k}.npz") for k in range(len(datasets))]
    for path, (x, y) in zip(paths, datasets, strict=True):
        np.savez(path, x=np.ascontiguousarray(x), y=y.astype(np.int64))
    return paths
