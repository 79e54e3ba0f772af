"""Writes stored_transport.json: POT's optimal costs for the problems that tst_exact_variants.cpp rebuilds.

python stored_transport.py > stored_transport.json
"""

import itertools
import json
from typing import Any

import numpy as np
import ot
from stored_values import blobs

FEATURE_COUNT = 6


def solve_case(shape: tuple[int, int], is_matrix: bool, is_weighted: bool, mass: float) -> dict[str, Any]:
    row_count, column_count = shape
    if is_matrix:
        costs = blobs(row_count, column_count, 3, 1, 0)[0]
    else:
        costs = ot.dist(blobs(row_count, FEATURE_COUNT, 3, 1, 0)[0], blobs(column_count, FEATURE_COUNT, 4, 2, 0)[0])
    supply, demand = (1.0 + is_weighted * (np.arange(count) % 5) for count in shape)
    supply, demand = supply / supply.sum(), demand / demand.sum()
    if mass == 1:
        plan = ot.emd(supply, demand, costs, numItermax=10**9)
    else:
        plan = ot.partial.partial_wasserstein(supply, demand, costs, m=mass, numItermax=10**9)
    return {"shape": shape, "matrix": is_matrix, "weighted": is_weighted, "mass": mass, "cost": (plan * costs).sum()}


if __name__ == "__main__":
    cases = itertools.product([(23, 41), (450, 307)], [False, True], [False, True], [0.05, 0.7, 1])
    print(json.dumps([solve_case(*case) for case in cases]))
