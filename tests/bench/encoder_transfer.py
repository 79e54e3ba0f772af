"""Measures how well OTDD, WTE and the ranking's probe predict forward transfer, as docs/accuracy.md reports it."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import taskscape
from PIL import Image
from scipy.stats import spearmanr

Tasks = dict[str, tuple[Any, Any]]
TEXT_ROW_COUNT = 1000


def embed_texts(directory: Path) -> Tasks:
    return {path.stem: taskscape.embed(path, encoder_precision="int16") for path in sorted(directory.iterdir())}


def split_images(directory: Path) -> dict[str, Tasks]:
    """Ten tasks of twenty classes each, as pixels and as DINOv2's features."""
    paths = sorted(directory.rglob("*.JPEG"))
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in paths])
    y = np.unique([path.name.partition("_")[0] for path in paths], return_inverse=True)[1]
    task_indices = np.random.default_rng(0).permutation(y.max() + 1)[y] % 10
    spaces = {"pixels": pixels, "DINOv2": taskscape.embed(pixels, encoder_precision="int16").x}
    return {
        space: {str(k): (x[task_indices == k], y[task_indices == k]) for k in range(10)} for space, x in spaces.items()
    }


def compute_predictors(tasks: Tasks) -> dict[str, Any]:
    """Each is a matrix with a row for each source, in which a higher value predicts better transfer."""
    result = taskscape.compare(tasks, samples=TEXT_ROW_COUNT, progress=False)
    probe = np.zeros((len(tasks), len(tasks)))
    for column, target in enumerate(tasks):
        ranked = taskscape.rank(tasks, target, samples=TEXT_ROW_COUNT, resamples=2, rows=50, progress=False)
        for source in ranked["sources"]:
            probe[list(tasks).index(source["task"]), column] = source["probe"]
    return {"OTDD": -np.asarray(result.otdd_squared), "WTE": -np.asarray(result.wte_squared), "probe": probe}


def format_agreement(predicted: Any, measured: Any) -> str:
    """The mean over the targets of Spearman's correlation across the sources, and its standard error."""
    sources = ~np.eye(len(measured), dtype=bool)
    correlations = np.nan_to_num(
        [spearmanr(predicted[rows, k], measured[rows, k])[0] for k, rows in enumerate(sources)]
    )
    return f"{correlations.mean():.2f} ± {correlations.std(ddof=1) / np.sqrt(len(correlations)):.2f}"


def report_transfer(title: str, tasks: Tasks, predictors: dict[str, Any]) -> None:
    first, second = (
        np.asarray(taskscape.compare(tasks, "forward", TEXT_ROW_COUNT, seed=seed, progress=False).matrix("forward"))
        for seed in (0, 1)
    )
    print(f"{title}: one seed against the other, {format_agreement(first, second)}")
    for name, predicted in predictors.items():
        print(f"  {name}: {format_agreement(predicted, first + second)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=Path, help="a directory of text datasets")
    parser.add_argument("--images", type=Path, help="Tiny ImageNet's train directory")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.texts:
        tasks = embed_texts(arguments.texts)
        report_transfer("Text", tasks, compute_predictors(tasks))
    if arguments.images:
        spaces = split_images(arguments.images)
        predictors = {
            f"{name} on {space}": matrix
            for space, tasks in spaces.items()
            for name, matrix in compute_predictors(tasks).items()
        }
        for space, tasks in spaces.items():
            report_transfer(f"Networks trained on {space}", tasks, predictors)


if __name__ == "__main__":
    main()
