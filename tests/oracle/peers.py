"""POT's Sinkhorn divergence and Gromov-Wasserstein distance, defined as Taskscape defines them.

peers.py sinkhorn A.npz B.npz EPSILON
peers.py gromov A.npz B.npz
"""

import json
import os
import sys
from typing import Any

import numpy as np
import oracle
import ot


def entropic_cost(cost: Any, epsilon: float, tolerance: float) -> float:
    """By POT's quickest iteration, which is not in the log domain. `tolerance` is of the marginals' summed error."""
    a, b = ot.unif(cost.shape[0]), ot.unif(cost.shape[1])
    _, log = ot.sinkhorn(a, b, cost, epsilon, numItermax=20000, stopThr=tolerance / np.sqrt(len(b)), log=True)
    return float(epsilon * (a @ np.log(log["u"] / a) + b @ np.log(log["v"] / b)))


def sinkhorn_divergence(tasks: list[Any], epsilon: float, tolerance: float = 1e-4) -> float:
    table, rows = oracle.label_table(tasks, os.cpu_count())

    def between(i: int, j: int) -> float:
        return entropic_cost(ot.dist(tasks[i][0], tasks[j][0]) + table[rows[i]][:, rows[j]], epsilon, tolerance)

    return between(0, 1) - (between(0, 0) + between(1, 1)) / 2


def gromov(tasks: list[Any]) -> float:
    """Of the features alone."""
    within = [ot.dist(x) for x, _ in tasks]
    return float(ot.gromov.gromov_wasserstein2(*(costs / costs.mean() for costs in within)))


if __name__ == "__main__":
    method, pair = sys.argv[1], [oracle.load(path) for path in sys.argv[2:4]]
    value = gromov(pair) if method == "gromov" else sinkhorn_divergence(pair, float(sys.argv[4]))
    print(json.dumps({method: {"squared": [[0, value], [value, 0]]}}))
