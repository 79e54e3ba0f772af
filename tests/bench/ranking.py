"""Measures the regret of `rank`'s recommendation, of OTDD alone and of source size, as docs/accuracy.md reports it."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import taskscape
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

TARGET_ROW_COUNT = 500


def split_rows(dataset: inputs.Dataset, count: int, random: np.random.Generator) -> list[inputs.Dataset]:
    x, y = dataset
    return [(x[rows], y[rows]) for rows in np.array_split(random.permutation(len(y))[: 3000 * count], count)]


def make_groups(data: Path, random: np.random.Generator) -> dict[str, list[inputs.Dataset]]:
    """Each group has five domains with the same classes. The probe was developed on other groups."""
    emnist = split_rows(inputs.nist(data, "emnist"), 5, random)
    characters = split_rows(inputs.nist(data, "kmnist"), 5, random)
    clothes = split_rows(inputs.fashion(), 5, random)
    with np.load(data / "cifar100/cifar100_150_per_class.npz") as file:
        photographs = split_rows((file["x"], file["y_coarse"] % 10), 5, random)

    def change_stroke(x: Any, steps: int) -> Any:
        change = ndimage.grey_dilation if steps > 0 else ndimage.grey_erosion
        return change(x, (1, 1 + abs(steps), 1 + abs(steps)))

    def occlude(x: Any, top: int) -> Any:
        return x * (np.abs(np.arange(28) - top - 4) > 4)[:, None]

    def tint(x: Any) -> Any:
        return np.clip(x * random.uniform(0.5, 1.3, 3), 0, 255).astype(np.uint8)

    return {
        "EMNIST by stroke width": [(change_stroke(x, k - 2), y) for k, (x, y) in enumerate(emnist)],
        "translated KMNIST": [(np.roll(x, random.integers(-2, 3, 2), (1, 2)), y) for x, y in characters],
        "occluded Fashion-MNIST": [(occlude(x, 5 * k), y) for k, (x, y) in enumerate(clothes)],
        "tinted CIFAR-100": [(tint(x), y) for x, y in photographs],
    }


def flatten(images: Any) -> Any:
    return images.reshape(len(images), -1).astype(np.float32) / 255 - 0.5


def measure_regrets(domains: list[inputs.Dataset], label_noise: list[float], random: np.random.Generator) -> Any:
    """A row for each target: how far each rule's source falls short of the best source's accuracy."""
    sources, targets, tests = {}, [], []
    for k, (x, y) in enumerate(domains):
        rows = np.split(random.permutation(len(y)), [TARGET_ROW_COUNT])
        used = rows[1][: round(200 * 10 ** random.random())]
        is_noisy = random.random(len(used)) < random.choice(label_noise)
        sources[str(k)] = (x[used], np.where(is_noisy, random.permutation(y[used]), y[used]))
        targets.append((x[rows[0]], y[rows[0]]))
        tests.append((flatten(x[rows[1]]), y[rows[1]]))
    networks = {
        name: MLPClassifier(64, max_iter=60, random_state=0).fit(flatten(x), y) for name, (x, y) in sources.items()
    }
    regrets = []
    for k, target in enumerate(targets):
        others = {name: source for name, source in sources.items() if name != str(k)}
        accuracies = {name: networks[name].score(*tests[k]) for name in others}
        ranked = taskscape.rank(others, target, resamples=2, rows=50, progress=False, cache=False)
        picks = [
            ranked["sources"][0]["task"],
            min(ranked["sources"], key=lambda source: source["whole"])["task"],
            max(ranked["sources"], key=lambda source: source["rows"])["task"],
        ]
        regrets.append([max(accuracies.values()) - accuracies[pick] for pick in picks])
    return np.array(regrets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that docs/performance.md describes")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    random = np.random.default_rng(arguments.seed)
    groups = make_groups(arguments.data, random)
    print("Mean regret in points of accuracy: probe, OTDD, size")
    for title, label_noise in (("clean labels", [0.0]), ("label noise", [0.0, 0.0, 0.3, 0.6])):
        regrets = {name: measure_regrets(domains, label_noise, random) for name, domains in groups.items()}
        for name, values in {**regrets, "all": np.vstack(list(regrets.values()))}.items():
            print(f"{title}, {name}: {np.round(100 * values.mean(axis=0), 1)}", flush=True)


if __name__ == "__main__":
    main()
