"""Writes stored_values.json: what the oracle and POT give for the tasks that the tests rebuild.

python stored_values.py > stored_values.json
"""

import json
from typing import Any

import numpy as np
import oracle
import ot
import peers

# rows, width, classes, seed, shift
GROUPS = {
    "few rows a class": [(40, 50, 8, 1, 0), (33, 50, 3, 2, 10), (7, 50, 7, 3, 20)],
    "many rows a class": [(900, 280, 2, 4, 0), (701, 280, 2, 4, 3), (90, 280, 3, 5, 20)],
    "narrow": [(500, 2, 3, 6, 0), (321, 2, 4, 7, 30), (500, 2, 1, 8, 9)],
    "tiny scale": [(90, 50, 3, 9, 0), (71, 50, 4, 10, 10), (60, 50, 2, 11, 20)],
}
# Multiplies a group's features. At this scale, POT's optimum is 0.5% too high unless the costs are rescaled.
FEATURE_SCALES = {"tiny scale": 2.0**-19}


def blobs(rows: int, width: int, classes: int, seed: int, shift: int) -> tuple[Any, Any]:
    """The same values as blobBytes in tests/support/samples.cpp."""
    state = seed

    def below(bound: int) -> int:
        nonlocal state
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (state >> 33) % bound

    centres = [[below(100) for _ in range(width)] for _ in range(classes)]
    values = []
    for row in range(rows):
        shared = below(30)
        values.append([centres[row % classes][k] + shared + below(10 + k % 7 * 10) + shift for k in range(width)])
    return np.array(values) / 255, np.arange(rows) % classes


def other_measures(tasks: list[Any]) -> dict[str, float]:
    """Between the first two tasks."""
    x, y = tasks[0][0], tasks[1][0]
    means = np.array([task.mean(0) for task, _ in tasks])
    scale = 2 * (np.mean([task.var(0).sum() for task, _ in tasks]) + means.var(0).sum())
    kernels = [np.exp(-ot.dist(p, q) / (2 * scale)).mean() for p, q in ((x, x), (y, y), (x, y))]
    return {
        "wasserstein": oracle.transport(ot.dist(x, y))[0],
        "epsilon": 0.2 * scale,
        "sinkhorn": peers.sinkhorn_divergence(tasks[:2], 0.2 * scale, 1e-5),
        "mmd": kernels[0] + kernels[1] - 2 * kernels[2],
        "gromov": peers.gromov(tasks[:2]),
    }


def values_for(specs: list[tuple[int, int, int, int, int]], feature_scale: float) -> dict[str, Any]:
    tasks = [(feature_scale * x, y) for x, y in (blobs(*spec) for spec in specs)]
    table, rows = oracle.label_table(tasks)
    augmented = oracle.augment(tasks, rows, oracle.classical_mds(table))
    return {
        "blobs": specs,
        "feature_scale": feature_scale,
        "labels": table.tolist(),
        "otdd": oracle.otdd_squared(tasks, table, rows).tolist(),
        "wte_against_first": oracle.wte_squared(augmented, augmented[0]).tolist(),
        **other_measures(tasks),
    }


if __name__ == "__main__":
    print(json.dumps({name: values_for(specs, FEATURE_SCALES.get(name, 1)) for name, specs in GROUPS.items()}))
