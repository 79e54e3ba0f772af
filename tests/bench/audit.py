"""Compares the audit with Cleanlab on planted faults, on the same features, as docs/accuracy.md reports it."""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from inputs import Dataset, fashion, nist
from sklearn import datasets
from sklearn.metrics import roc_auc_score

PROGRAM = Path(__file__).resolve().parents[2] / "build/bin/taskscape-cli"
ROW_COUNT = 3000
WORK_DIRECTORY = tempfile.TemporaryDirectory()
WORK = Path(WORK_DIRECTORY.name)


def save_dataset(name: str, x: Any, y: Any) -> Path:
    np.savez(path := WORK / f"{name}.npz", x=x, y=y)
    return path


def run_audit(x: Any, y: Any, *arguments: str | Path) -> dict[str, Any]:
    command: list[str | Path] = [PROGRAM, "audit", save_dataset("data", x, y), "--json", "--quiet", *arguments]
    return dict(json.loads(subprocess.check_output(command)))


def flatten(x: Any) -> Any:
    return (x.reshape(len(x), -1) / (255 if x.dtype == np.uint8 else 1)).astype(np.float32)


def run_datalab(x: Any, y: Any, uses_regression: bool) -> Any:
    """Its label scores come from cross-validated logistic regression, or else from its own nearest neighbours."""
    from cleanlab import Datalab
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    features = flatten(x)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        model = LogisticRegression()
        probabilities = cross_val_predict(model, features, y, method="predict_proba") if uses_regression else None
        lab = Datalab({"y": y}, label_name="y")
        kinds: dict[str, Any] = {"label": {}, "outlier": {}, "near_duplicate": {}}
        lab.find_issues(features=features, pred_probs=probabilities, issue_types=kinds)
    return lab.issues


def standardise(x: Any, y: Any) -> Dataset:
    x = np.asarray(x, float)
    return (x - x.mean(0)) / np.maximum(x.std(0), 1e-9), y


def embed_text(path: Path) -> Dataset:
    output = WORK / "text.npz"
    command: list[str | Path] = [PROGRAM, "embed", path, "--encoder-precision", "int16", "--output", output]
    subprocess.run(command, check=True, capture_output=True)
    with np.load(output) as file:
        return file["x"], file["y"]


def load_cases(data: Path) -> Iterator[tuple[str, Dataset, Any]]:
    """Each dataset with the foreign rows that stand for outliers, if any. None was used to design the scores."""
    yield "KMNIST", nist(data, "kmnist"), fashion("t10k")[0]
    yield "USPS", nist(data, "usps"), nist(data, "kmnist")[0]
    texts = {name: embed_text(data / "text" / name) for name in ("sst2.tsv", "clinc150.jsonl", "amazon_cells.tsv")}
    yield "SST-2", texts["sst2.tsv"], texts["amazon_cells.tsv"][0]
    yield "CLINC150", texts["clinc150.jsonl"], texts["sst2.tsv"][0]
    yield "Amazon reviews", texts["amazon_cells.tsv"], texts["clinc150.jsonl"][0]
    wine = pd.read_csv(data / "formats/winequality-white.csv", sep=None, engine="python").drop_duplicates()
    yield "White wine", standardise(wine.iloc[:, :-1], wine.iloc[:, -1].to_numpy()), None
    penguins = pd.read_csv(data / "formats/penguins.csv").dropna()
    yield "Penguins", standardise(penguins.select_dtypes(float), penguins.iloc[:, 0].to_numpy()), None
    yield "Optical digits", datasets.load_digits(return_X_y=True), None
    surf = scipy.io.loadmat(next((data / "formats/office-caltech-surf").glob("amazon*")))
    yield "Office SURF", standardise(surf["fts"], surf["labels"].ravel()), None


def plant_outliers(x: Any, foreign: Any, random: np.random.Generator) -> Iterator[tuple[str, Any, Any]]:
    """3% of the rows get noise, or are replaced by foreign rows, or get one cell six deviations off."""
    is_planted = random.permutation(len(x)) < 0.03 * len(x)
    rows = x[is_planted].astype(float)
    faults = {} if foreign is None else {"foreign": foreign[random.permutation(len(foreign))[: len(rows)]]}
    if x.dtype == np.uint8:
        faults["noise"] = np.clip(rows + random.normal(0, 0.25 * 255, rows.shape), 0, 255)
    elif foreign is None:
        faults["noise"] = rows + random.normal(0, 1.5, rows.shape) * x.std(0)
        columns = random.choice(np.flatnonzero(x.std(0) > 0), len(rows))
        faults["cell"] = rows + 6 * np.eye(x.shape[1])[columns] * x.std(0)
    for name, replacement in faults.items():
        changed = x.copy()
        changed[is_planted] = replacement
        yield name, changed, is_planted


def format_detection(is_planted: Any, scores: Any) -> str:
    """The AUROC, and the recall among as many of the highest scores as there are planted rows."""
    recall = is_planted[np.argsort(-np.asarray(scores), kind="stable")[: is_planted.sum()]].mean()
    return f"{roc_auc_score(is_planted, scores):.3f} / {recall:.2f}"


def format_flags(is_planted: Any, flags: Any) -> str:
    flags = np.asarray(flags)
    return f"flags find {flags[is_planted].mean():.0%} and {flags[~is_planted].mean():.1%} of the others"


def compare_quality(data: Path, seed: int, uses_cleanlab: bool) -> None:
    for name, (all_x, all_y), foreign in load_cases(data):
        random = np.random.default_rng(seed)
        rows = random.permutation(len(all_x))[:ROW_COUNT]
        x, y = all_x[rows], np.unique(all_y[rows], return_inverse=True)[1]
        counts = run_audit(x, y)["counts"]
        print(f"{name}, clean:", ", ".join(f"{kind} {count / len(x):.1%}" for kind, count in counts.items()))

        is_flipped = random.random(len(y)) < 0.1
        noisy = np.where(is_flipped, (y + random.integers(1, y.max() + 1, len(y))) % (y.max() + 1), y)
        ours = run_audit(x, noisy)["rows"]
        peers = [run_datalab(x, noisy, choice).label_score for choice in (True, False) if uses_cleanlab]
        scores = "; ".join(format_detection(is_flipped, each) for each in (ours["label_score"], *(-p for p in peers)))
        print(f"  labels: {scores}; {format_flags(is_flipped, ours['label_flag'])}")
        for fault, changed, is_planted in plant_outliers(x, foreign, random):
            ours = run_audit(changed, y)["rows"]
            peers = [-run_datalab(changed, y, False).outlier_score] if uses_cleanlab else []
            scores = "; ".join(format_detection(is_planted, each) for each in (ours["outlier_score"], *peers))
            print(f"  {fault}: {scores}; {format_flags(is_planted, ours['outlier_flag'])}", flush=True)


def time_process(command: list[str | Path]) -> str:
    start = time.perf_counter()
    usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_utime:.1f} CPU s, {usage.ru_maxrss / 1e6:.2f} GB"


def compare_speed(uses_cleanlab: bool) -> None:
    """Fashion-MNIST's training set, and ten copies of it that are shifted by up to two pixels."""
    x, y = fashion()
    path = save_dataset("train", x, y)
    print("60,000 rows:", time_process([PROGRAM, "audit", path, "--json", "--quiet"]), flush=True)
    if uses_cleanlab:
        print("  Datalab:", time_process([sys.executable, __file__, "--datalab", path]), flush=True)
    shifted = np.concatenate([np.roll(x, (k % 5 - 2, k // 5), (1, 2)) for k in range(10)])
    path = save_dataset("large", shifted, np.tile(y, 10))
    print("600,000 rows:", time_process([PROGRAM, "audit", path, "--json", "--quiet"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The public datasets. Without it, only speed is measured.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-cleanlab", action="store_true")
    parser.add_argument("--datalab", type=Path, help="Only run Datalab on this file.")
    arguments = parser.parse_args()
    if arguments.datalab:
        with np.load(arguments.datalab) as file:
            run_datalab(file["x"], file["y"], False)
    elif arguments.data:
        compare_quality(arguments.data, arguments.seed, not arguments.no_cleanlab)
    else:
        compare_speed(not arguments.no_cleanlab)


if __name__ == "__main__":
    with WORK_DIRECTORY:
        main()
