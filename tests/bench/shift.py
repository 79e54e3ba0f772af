"""Measures the shift test's false alarms and detection rates by simulation, as docs/accuracy.md reports them."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import taskscape
from scipy import ndimage

Random = np.random.Generator
FRACTIONS = (0.1, 0.5, 1.0)
# Rabanser, Günnemann and Lipton (2019): rotation in degrees, translation, zoom, and the axes that may be flipped.
GEOMETRIES = {"small": (10, 0.05, 0.1, ()), "medium": (40, 0.2, 0.2, (1,)), "large": (90, 0.4, 0.4, (0, 1))}


def run_test(before: Any, after: Any, **options: Any) -> Any:
    return taskscape.shift(before, after, progress=False, cache=False, **options)


def add_noise(image: Any, deviation: float, random: Random) -> Any:
    return np.clip(np.rint(image + random.normal(0, deviation, image.shape)), 0, 255)


def distort(image: Any, size: str, random: Random) -> Any:
    degrees, translation, zoom, axes = GEOMETRIES[size]
    angle = np.deg2rad(random.uniform(-degrees, degrees))
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = matrix * random.uniform(1 - zoom, 1 + zoom, 2)
    shape = np.array(image.shape[:2])
    offset = (shape - 1) / 2 - matrix @ (shape - 1) / 2 + shape * random.uniform(-translation, translation, 2)
    planes = np.moveaxis(np.atleast_3d(image).astype(float), 2, 0)
    moved = np.dstack([ndimage.affine_transform(plane, matrix, offset, order=1, mode="nearest") for plane in planes])
    return np.rint(np.flip(moved, tuple(axis for axis in axes if random.random() < 0.5))).reshape(image.shape)


def draw_images(dataset: inputs.Dataset, row_count: int, shift: str, fraction: float, random: Random) -> list[Any]:
    """Two disjoint samples, of which the second has `fraction` of its images changed, or of class 0 removed."""
    x, y = dataset
    order = random.permutation(len(y))
    remaining = order[row_count:]
    kind, _, size = shift.partition(" ")
    if kind == "removal":
        remaining = remaining[(y[remaining] != 0) | (random.random(len(remaining)) >= fraction)]
    after = x[remaining[:row_count]]
    for row in range(round(fraction * row_count) if size else 0):
        after[row] = (
            add_noise(after[row], float(size), random) if kind == "noise" else distort(after[row], size, random)
        )
    return [{"x": x[order[:row_count]]}, {"x": after}]


def measure_images(data: Path, repeats: int, seed: int) -> None:
    with np.load(data / "cifar10/cifar10_400_per_class.npz") as file:
        datasets = {"MNIST": inputs.nist(data, "mnist"), "CIFAR-10": (file["x"], file["y"])}
    shifts = ["noise 1", "noise 10", "noise 100", *(f"geometric {size}" for size in GEOMETRIES), "removal"]
    random = np.random.default_rng(seed)

    def get_rate(dataset: inputs.Dataset, row_count: int, shift: str, fraction: float, count: int) -> float:
        samples = (draw_images(dataset, row_count, shift, fraction, random) for _ in range(count))
        return float(np.mean([run_test(*pair)["shifted"] for pair in samples]))

    for row_count in (100, 1000):
        means = []
        for name, dataset in datasets.items():
            for shift in shifts:
                rates = [get_rate(dataset, row_count, shift, fraction, repeats) for fraction in FRACTIONS]
                means.append(np.mean(rates))
                print(f"{row_count} rows, {name}, {shift}: {rates}", flush=True)
            print(f"{row_count} rows, {name}, no shift: {get_rate(dataset, row_count, 'none', 0, 4 * repeats):.3f}")
        print(f"{row_count} rows: mean detection rate {np.mean(means):.3f}", flush=True)
    for name, dataset in datasets.items():
        rate = get_rate(dataset, 2000, "noise 64", 0.1, repeats)
        print(f"2000 rows, {name}, 10% with noise of deviation 0.25: {rate}")


def draw_table(group_count: int, group_size: int, noise: float, random: Random) -> dict[str, Any]:
    """Skewed, correlated, categorical and incomplete columns. A group's rows differ by `noise`."""
    latent = np.repeat(random.normal(size=(group_count, 6)), group_size, axis=0)
    latent += noise * random.normal(size=latent.shape)
    return {
        "age": 40 + 10 * latent[:, 0],
        "income": np.exp(10 + latent[:, 0] + latent[:, 1]),
        "rate": np.where(latent[:, 2] > 1, np.nan, 1e-3 * latent[:, 3]),
        "city": np.array(["north", "east", "south", "west"])[np.digitize(latent[:, 4], [-1, 0, 2])],
        "label": np.where(latent[:, 0] + latent[:, 5] > 1, "yes", "no"),
    }


def measure_tables(repeats: int, seed: int) -> None:
    import pandas as pd

    random = np.random.default_rng(seed)

    def draw(group_count: int, group_size: int = 1, noise: float = 0) -> Any:
        frame = pd.DataFrame(draw_table(group_count, group_size, noise, random))
        patients = [f"p{random.integers(10**9)}" for _ in range(group_count)]
        return frame.assign(patient_id=np.repeat(patients, group_size)) if noise else frame

    def test_stated_shift(row_count: int) -> Any:
        stated = run_test(draw(row_count), draw(row_count))["detectable_shift"]
        after = draw(row_count)
        return run_test(draw(row_count), after.assign(age=after["age"] + 10 * stated))

    cases: dict[str, Callable[[], Any]] = {
        "plain": lambda: run_test(draw(300), draw(300)),
        "plain, 2,000 against 50": lambda: run_test(draw(2000), draw(50)),
        "repeated": lambda: run_test(draw(60, 5), draw(60, 5)),
        "repeated in one": lambda: run_test(draw(1000), draw(40, 5)),
        "grouped": lambda: run_test(draw(40, 8, 0.3), draw(40, 8, 0.3), keep_together="patient_id"),
        "unequal groups": lambda: run_test(draw(200, 2, 0.3), draw(20, 15, 0.3), keep_together="patient_id"),
        "the stated smallest shift, 20 rows": lambda: test_stated_shift(20),
        "the stated smallest shift, 300 rows": lambda: test_stated_shift(300),
    }
    for name, case in cases.items():
        print(f"{name}: {sum(case()['shifted'] for _ in range(repeats))} of {repeats} called shifted", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the directory of MNIST and CIFAR-10; without it, tables are tested")
    parser.add_argument("--repeats", type=int, help="of each case [5 for images, 400 for tables]")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.data:
        measure_images(arguments.data, arguments.repeats or 5, arguments.seed)
    else:
        measure_tables(arguments.repeats or 400, arguments.seed)


if __name__ == "__main__":
    main()
