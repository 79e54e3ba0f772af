"""The attributes of each query's result, for type checkers and completion. A test compares them with the reports."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ._query_result import QueryResult
from ._table import BoolArray, FloatArray, IntArray, ObjectArray, Table


class FlowTable(Table):
    """The mass that moves between two classes, which are `table["from"]` and `table.to`."""

    to: ObjectArray
    mass: FloatArray
    cost: FloatArray


class MatchTable(Table):
    """The optimal plan. `first_row` and `second_row` index the inputs; costs are squared, and per unit of mass."""

    first_row: IntArray
    first_class: ObjectArray
    second_row: IntArray
    second_class: ObjectArray
    mass: FloatArray
    feature_cost: FloatArray
    label_cost: FloatArray


class ColumnCostTable(Table):
    """Each table column's part of the feature cost."""

    column: ObjectArray
    cost: FloatArray
    fraction: FloatArray
    #: The cost that the column's own two distributions force on any plan.
    marginal_cost: FloatArray


@dataclass(frozen=True)
class WteError:
    """The parts of `wte_squared - otdd_squared`."""

    #: From the label vectors' distortion of the label distances.
    label_embedding: float
    #: From matching rows through the reference rather than optimally. It is never negative.
    reference_matching: float
    #: From averaging the rows that meet at one reference point. It is never positive.
    averaging: float


class WteErrorTable(Table):
    """The parts of `WteError` for each pair of classes, from the largest magnitude of their sum, `total`."""

    first_class: ObjectArray
    second_class: ObjectArray
    total: FloatArray
    label_embedding: FloatArray
    reference_matching: FloatArray
    averaging: FloatArray


class ExplainResult(QueryResult):
    """Where the squared OTDD of two tasks comes from: `feature_part + label_part == otdd_squared`."""

    _main_table = "matches"
    first: str
    second: str
    otdd_squared: float
    feature_part: float
    label_part: float
    #: NaN, None and an empty table unless WTE is computed, as with method="both".
    wte_squared: float
    wte_error: WteError | None
    wte_error_by_class: WteErrorTable
    flow: FlowTable
    matches: MatchTable
    columns: ColumnCostTable

    @property
    def otdd(self) -> float:
        """The distance itself, which is the square root of `otdd_squared`."""
        return math.sqrt(self.otdd_squared)


class SourceTable(Table):
    """The sources, best first. `whole`, `mean`, `low` and `high` are squared for OTDD, WTE and the like."""

    task: ObjectArray
    rows: IntArray
    shared_rows: IntArray
    #: The score on the target of a linear probe that is trained on the source, and its balanced accuracy there.
    probe: FloatArray
    accuracy: FloatArray
    self_accuracy: FloatArray
    #: Boolean, unless a source has no probe.
    learnable: NDArray[Any]
    whole: FloatArray
    mean: FloatArray
    low: FloatArray
    high: FloatArray
    #: The fraction of resamples in which the source is the nearest.
    wins: FloatArray


class RankResult(QueryResult):
    """Sources for a target, by a linear probe and by distance."""

    target: str
    #: None if no source's probe is significantly better than chance.
    recommended: str | None
    nearest: str | None
    chance: float
    method: str
    resamples: int
    rows: int
    noise_floor: float
    noise_floor_low: float
    noise_floor_high: float
    sources: SourceTable


class ClassShiftTable(Table):
    """The label shift and the class-conditional shift of each class, whose name is in `table["class"]`."""

    before: FloatArray
    after: FloatArray
    proportion_p: FloatArray
    change: FloatArray
    content_p: FloatArray


class ColumnShiftTable(Table):
    """The test of each column. Its p-values are adjusted for all tests of the query."""

    column: ObjectArray
    kind: ObjectArray
    p: FloatArray
    shifted: BoolArray
    effect: FloatArray
    before: FloatArray
    after: FloatArray
    mean_shift: FloatArray
    category: ObjectArray
    value_p: FloatArray
    missing_p: FloatArray
    extreme_values: IntArray
    missing_before: FloatArray
    missing_after: FloatArray


class OutlierTable(Table):
    """The rows of `after` that are farthest from `before`."""

    row: IntArray
    nearest_row: IntArray
    ratio: FloatArray


class UntestedColumnTable(Table):
    column: ObjectArray
    reason: ObjectArray


class ShiftResult(QueryResult):
    """Whether two tasks are drawn from one distribution, and what differs."""

    _main_table = "columns"
    before: str
    after: str
    #: Whether `p` is significant at `level`.
    shifted: bool
    #: False if there are too few rows to tell.
    conclusive: bool
    #: The smallest p-value, adjusted for all tests.
    p: float
    columns_p: float
    joint_p: float
    outliers_p: float
    proportions_p: float
    content_p: float
    outliers_before: float
    outliers_after: float
    #: In standard deviations of one column.
    detectable_shift: float
    rows_before: int
    rows_after: int
    groups_before: int
    groups_after: int
    repeated_before: int
    repeated_after: int
    level: float
    permutations: int
    classes: ClassShiftTable
    columns: ColumnShiftTable
    worst: OutlierTable
    untested: UntestedColumnTable


class OrderTable(Table):
    """The tasks along the path. `step` is the plain, not the squared, distance from the previous task."""

    position: IntArray
    task: ObjectArray
    group: IntArray
    classes: IntArray
    step: FloatArray
    support: FloatArray


class OrderRowTable(Table):
    """Every row to train on, in order."""

    position: IntArray
    task: ObjectArray
    row: IntArray


class OrderResult(QueryResult):
    """The shortest or the longest path through the tasks."""

    method: str
    length: float
    random_length: float
    exact: bool
    silhouette: float
    same_order: float
    excess: float
    order: OrderTable
    rows: OrderRowTable


class AuditRowTable(Table):
    """Every row of the file, in its order."""

    row: IntArray
    label: ObjectArray
    #: The probability that the label is wrong.
    label_score: FloatArray
    suggested_label: ObjectArray
    label_flag: BoolArray
    #: A robust z-score.
    outlier_score: FloatArray
    outlier_flag: BoolArray
    #: The row of the file, or of the reference, of which it is a copy or a near-copy; otherwise None.
    duplicate_of: ObjectArray
    leak_of: ObjectArray
    #: Whether it differs from that row.
    near_copy: BoolArray
    #: Whether the clean dataset has it.
    keep: BoolArray


class FlaggedRowTable(Table):
    """The first few flagged rows of each kind."""

    kind: ObjectArray
    row: IntArray
    label: ObjectArray
    score: FloatArray
    finding: ObjectArray
    excerpt: ObjectArray


class AuditResult(QueryResult):
    """Every row's scores and flags. `x[result.rows.keep]` is the clean dataset."""

    _main_table = "rows"
    task: str
    reference: str | None
    row_count: int
    kept_count: int
    #: The estimated fraction of wrong labels.
    noise_rate: float
    #: The fraction of labels that equal their suggested label.
    accuracy: float
    outlier_threshold: float
    #: The number of flagged rows of each kind.
    counts: dict[str, int]
    worst: FlaggedRowTable
    rows: AuditRowTable


class SelectedRowTable(Table):
    """`row` indexes the input `task`. `target_label` is the target's class that the row stands for."""

    task: ObjectArray
    row: IntArray
    label: ObjectArray
    target_label: ObjectArray


class SelectedSourceTable(Table):
    task: ObjectArray
    rows: IntArray
    count: IntArray
    fraction: FloatArray


class SelectedClassTable(Table):
    label: ObjectArray
    count: IntArray
    fraction: FloatArray
    target_fraction: FloatArray


class FlowMatchTable(Table):
    """The classes that stand for a class of the target with another name."""

    task: ObjectArray
    label: ObjectArray
    target_label: ObjectArray


class SelectionCurveTable(Table):
    count: IntArray
    otdd_squared: FloatArray


class SelectResult(QueryResult):
    """The rows of the sources that best cover the target."""

    _main_table = "selected"
    target: str
    count: int
    #: To the target, from the selection and from as many random rows.
    otdd_squared: float
    random_otdd_squared: float
    #: The selected rows that equal a row of the target.
    target_copies: int
    sources: SelectedSourceTable
    classes: SelectedClassTable
    flow_matches: FlowMatchTable
    curve: SelectionCurveTable
    selected: SelectedRowTable
