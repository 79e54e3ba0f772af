"""Reads Hugging Face datasets, without importing that library."""

from typing import Any

import numpy as np

from . import _core
from ._arrays import EncodedText, is_instance
from ._items import ReadLimits, read_iterable, read_map_style

_SPLIT_SYNONYMS = {"val": ("validation", "valid", "dev")}
_LABEL_NAMES = {"label", "labels", "target", "class", "y"}


def is_dataset(value: Any) -> bool:
    return (
        is_instance(value, "datasets.arrow_dataset", "Dataset")
        or is_instance(value, "datasets.iterable_dataset", "IterableDataset")
        or _has_splits(value)
    )


def _has_splits(value: Any) -> bool:
    return is_instance(value, "datasets.dataset_dict", "DatasetDict", "IterableDatasetDict")


def _select_split(name: str, splits: Any, requested: str | None) -> Any:
    """The requested split; by default "train", or the only one."""
    if requested is None and len(splits) == 1:
        return next(iter(splits.values()))
    requested = requested or "train"
    for key in (requested, *_SPLIT_SYNONYMS.get(requested, ())):
        if key in splits:
            return splits[key]
    raise _core.InputError(
        f'{name} has no split "{requested}". Choose one of {", ".join(map(str, splits))} with split=....'
    )


def read_dataset(name: str, dataset: Any, reading: dict[str, str], limits: ReadLimits) -> dict[str, Any]:
    """The columns by name. Removes the split from `reading`, and adds the label column that the features imply."""
    if _has_splits(dataset):
        dataset = _select_split(name, dataset, reading.pop("split", None))
    features = dataset.features or {}
    columns: dict[str, Any]
    if is_instance(dataset, "datasets.iterable_dataset", "IterableDataset"):
        columns = read_iterable(name, dataset, limits, are_batches=False)
    elif dataset.format["type"] == "custom":
        columns = read_map_style(name, dataset, limits)
    else:
        from ._arrow import convert_table

        selected = None if dataset.format["output_all_columns"] else dataset.format["columns"]
        columns = convert_table(dataset.with_format("arrow", columns=selected)[:], features)

    class_columns = [key for key in columns if is_instance(features.get(key), "datasets.features", "ClassLabel")]
    for key in class_columns:
        columns[key] = _apply_class_names(columns[key], features[key].names)
    is_label_stated = {"label-column", "labels"} & reading.keys() or "=label" in reading.get("role", "")
    if len(class_columns) == 1 and not is_label_stated and not _LABEL_NAMES & {key.lower() for key in columns}:
        excluded = reading.get("exclude", "").split(",") + reading.get("features", "").split(",")
        if class_columns[0] not in excluded and f"{class_columns[0]}=" not in reading.get("role", ""):
            reading["label-column"] = class_columns[0]
    return columns


def _apply_class_names(column: Any, names: list[str]) -> Any:
    """A null, or the code -1 of a held-out split, is a missing label. A transform's own labels are left unchanged."""
    try:
        codes = np.nan_to_num(np.asarray(column, np.float64), nan=-1)
    except (TypeError, ValueError):
        return column
    if codes.ndim != 1 or not np.isin(codes, np.arange(-1, len(names))).all():
        return column
    return EncodedText([*names, None], np.where(codes < 0, len(names), codes).astype(np.int32))
