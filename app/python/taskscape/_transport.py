"""The exact transport solver by itself."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import make_array
from ._options import make_settings
from ._running import running


class Transport(NamedTuple):
    """A plan in which `masses[k]` goes from row `sources[k]` to row `targets[k]`. The duals prove it optimal."""

    cost: float
    sources: NDArray[np.intp]
    targets: NDArray[np.intp]
    masses: NDArray[np.float64]
    source_duals: NDArray[np.float64]
    target_duals: NDArray[np.float64]


def transport(
    source: Any = None,
    target: Any = None,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
    *,
    cost_matrix: ArrayLike | None = None,
    source_labels: ArrayLike | None = None,
    target_labels: ArrayLike | None = None,
    label_distance: Literal["gaussian", "diagonal", "means", "exact"] = "gaussian",
    feature_weight: float = 1.0,
    label_weight: float = 1.0,
    mass: float = 1.0,
    threads: int | None = None,
    progress: bool = True,
) -> Transport:
    """Solve an optimal transport problem exactly, between two sets of rows or for a cost matrix.

    Args:
        source, target: n and m rows of equal width. The cost is their squared Euclidean distance.
        source_weights, target_weights: Positive, and normalised to sum to 1. Uniform by default.
        cost_matrix: n x m finite costs, instead of `source` and `target`.
        source_labels, target_labels: A class for each row. They add the squared label distance to the cost, as in OTDD.
        label_distance: The distance between two classes.
        feature_weight, label_weight: The factors of the two terms of the cost.
        mass: The mass to move, in (0, 1]. Below 1, each point's normalised weight is its capacity.
        threads: The number of threads; by default one for each allocated CPU.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: If a shape does not match, or a value is not finite or out of range.
    """
    if not 0 < mass <= 1:
        raise _core.InputError(f"mass must be in (0, 1], but is {mass}.")
    if (source_labels is None) != (target_labels is None):
        raise _core.InputError("Give both source_labels and target_labels, or neither.")
    if source_labels is None and (label_distance != "gaussian" or label_weight != 1):
        raise _core.InputError("label_distance and label_weight need source_labels and target_labels.")
    if cost_matrix is None and (source is None or target is None):
        raise _core.InputError("Give both source and target, or cost_matrix.")
    if cost_matrix is not None and (
        any(value is not None for value in (source, target, source_labels)) or feature_weight != 1
    ):
        raise _core.InputError(
            "cost_matrix is the entire cost. Give it without source, target, labels or feature_weight."
        )

    if hasattr(source, "columns") and set(source.columns) == set(getattr(target, "columns", ())):
        target = target[list(source.columns)]
    weights = (
        None if source_weights is None else make_array("source_weights", source_weights),
        None if target_weights is None else make_array("target_weights", target_weights),
    )
    with running(threads=threads, progress=progress) as execution:
        if cost_matrix is not None:
            solution = _core.transport_matrix(make_array("cost_matrix", cost_matrix), *weights, mass, execution)
        else:
            points = make_array("source", source), make_array("target", target)
            labels = None
            if source_labels is not None:
                labels = make_array("source_labels", source_labels), make_array("target_labels", target_labels)
            options = {"label_distance": label_distance, "feature_weight": feature_weight, "label_weight": label_weight}
            solution = _core.transport(*points, *weights, mass, labels, list(make_settings(options).items()), execution)
    cost, entries, *duals = solution
    plan = np.asarray(entries)
    ends = plan[:, :2].astype(np.intp)
    return Transport(cost, ends[:, 0], ends[:, 1], plan[:, 2], np.asarray(duals[0])[:, 0], np.asarray(duals[1])[:, 0])
