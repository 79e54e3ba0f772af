import numpy as np
import pandas as pd
import pytest
import taskscape
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist


def solve_linear_program(costs, supply, demand, mass):
    row_count, column_count = costs.shape
    marginals = np.vstack(
        [np.kron(np.eye(row_count), np.ones(column_count)), np.kron(np.ones(row_count), np.eye(column_count))]
    )
    return linprog(costs.ravel(), marginals, np.r_[supply, demand], np.ones((1, costs.size)), [mass]).fun


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_cost_matrix_matches_linear_sum_assignment(dtype, order):
    costs = (200 * np.random.default_rng(0).random((30, 30))).astype(dtype, order=order)
    expected = costs[linear_sum_assignment(costs)].mean(dtype=float)
    assert taskscape.transport(cost_matrix=costs).cost == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("mass", [0.01, 0.4, 1])
@pytest.mark.parametrize("offset", [0, -7])
def test_partial_mass_matches_linear_program_and_duals_certify_it(mass, offset):
    random = np.random.default_rng(1)
    x, z = random.normal(size=(17, 3)), random.normal(size=(29, 3))
    supply, demand = random.dirichlet(np.ones(17)), random.dirichlet(np.ones(29))
    costs = cdist(x, z, "sqeuclidean") + offset
    plan = taskscape.transport(cost_matrix=costs, source_weights=3 * supply, target_weights=demand, mass=mass)
    assert plan.cost == pytest.approx(solve_linear_program(costs, supply, demand, mass), rel=1e-9)
    assert taskscape.transport(x, z, supply, demand, mass=mass).cost + offset * mass == pytest.approx(plan.cost, 1e-9)
    assert plan.masses.sum() == pytest.approx(mass, rel=1e-12)
    u, v = plan.source_duals, plan.target_duals
    assert (u[:, None] + v <= costs + 1e-9).all()
    assert supply @ u + demand @ v - (1 - mass) * (u.max() + v.max()) == pytest.approx(plan.cost, rel=1e-9)


@pytest.mark.parametrize("label_distance", ["gaussian", "diagonal", "means", "exact"])
def test_labels_give_otdd(tasks, label_distance):
    (x, x_labels), (z, z_labels) = tasks["a"], tasks["b"]
    options = {"label_distance": label_distance, "feature_weight": 0.5, "label_weight": 3}
    expected = taskscape.compare({"a": tasks["a"], "b": tasks["b"]}, "otdd", **options).otdd_squared[0, 1]
    names = [f"class {label}" for label in z_labels]
    for labels in (z_labels, names, np.array(names), pd.Series(names, dtype="category")):
        plan = taskscape.transport(x, z, source_labels=x_labels, target_labels=labels, **options)
        assert plan.cost == pytest.approx(expected, rel=5e-5)


def test_integer_weights_with_labels_equal_repeated_rows():
    random = np.random.default_rng(2)
    x, z = random.normal(size=(2, 40, 3))
    labels, counts = np.arange(40) % 3, random.integers(1, 4, 40)
    weighted = taskscape.transport(x, z, counts, source_labels=labels, target_labels=labels)
    repeated = taskscape.transport(x.repeat(counts, 0), z, source_labels=labels.repeat(counts), target_labels=labels)
    assert weighted.cost == pytest.approx(repeated.cost, rel=5e-5)


POINTS = {"source": np.eye(3), "target": np.ones((2, 3))}
LABELLED = {**POINTS, "source_labels": [0, 0, 1], "target_labels": ["a", "b"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "both source and target"),
        ({"source": np.eye(3)}, "both source and target"),
        ({**POINTS, "cost_matrix": np.eye(3)}, "without source"),
        ({**POINTS, "target": np.eye(2)}, "3 features and the other 2"),
        ({"cost_matrix": [1.0, 2.0]}, "two dimensions"),
        ({"cost_matrix": np.zeros((0, 3))}, "at least one"),
        ({"cost_matrix": [[1, np.nan]]}, "cost_matrix.* not finite"),
        ({"cost_matrix": [[1, np.inf]]}, "cost_matrix.* not finite"),
        ({"cost_matrix": np.eye(3), "target_weights": [1, 2]}, "target_weights.* 3 points"),
        ({**POINTS, "source_weights": np.eye(3)}, "source_weights.* 3 points"),
        ({**POINTS, "source_weights": [1, -2, 1]}, r"source_weights\[1\] is -2"),
        ({**POINTS, "target_weights": [1, np.nan]}, "target_weights.* not finite"),
        *[({**POINTS, "mass": mass}, r"mass must be in \(0, 1\]") for mass in (0, -1, 1.01, np.nan)],
        ({**POINTS, "source_labels": [0, 0, 1]}, "or neither"),
        ({**POINTS, "label_weight": 2}, "need source_labels"),
        ({**LABELLED, "source_labels": [0, 1]}, "source_labels.* 3 points"),
        ({**LABELLED, "source_labels": [0, np.nan, 1]}, r"source_labels\[1\] is missing"),
        ({**LABELLED, "target_labels": ["a", None]}, r"target_labels\[1\] is missing"),
        ({**LABELLED, "source": 1e200 * np.eye(3)}, "not finite"),
        ({**LABELLED, "label_distance": "typo"}, "gaussian"),
        ({**LABELLED, "label_weight": -1}, "label.weight"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(taskscape.InputError, match=message):
        taskscape.transport(**arguments)
