"""Converts each kind of task that Python accepts to the core's arrays and columns."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _core, _hugging_face
from ._arrays import is_image, is_instance, is_text_list, make_array, prepare_features
from ._items import ReadLimits, is_frame, read_iterable, read_map_style

FilePath: TypeAlias = str | os.PathLike[str]
#: (x, y); x alone, such as a list of texts or images; a data frame; named arrays;
#: a dataset; an iterable of batches; or a path.
Task: TypeAlias = Any


def choose_name(task: Task, default: str, used_names: Collection[str]) -> str:
    """A file's name without its extensions, or else `default`; with a number if that name is in use."""
    is_path = isinstance(task, str | os.PathLike)
    stem = (Path(task).name.partition(".")[0] if is_path else "") or default
    candidates = (stem if number == 1 else f"{stem} {number}" for number in range(1, len(used_names) + 2))
    return next(name for name in candidates if name not in used_names)


def name_tasks(tasks: Iterable[Task], prefix: str) -> dict[str, Task]:
    """A task that is not a path is named by `prefix` and its index."""
    named: dict[str, Task] = {}
    for index, task in enumerate(tasks):
        named[choose_name(task, f"{prefix} {index}", named)] = task
    return named


def make_task(name: str, task: Task, reading: Mapping[str, str], limits: ReadLimits) -> _core.Task:
    """`reading` has the reading options under the command line's names."""
    reading = dict(reading)
    if isinstance(task, str | os.PathLike):
        return _core.Task(name, os.fsencode(task), [], [], list(reading.items()))
    arrays: dict[str, Any] = {}
    if _hugging_face.is_dataset(task):
        columns = _hugging_face.read_dataset(name, task, reading, limits)
    else:
        arrays, columns = _split_table(name, *_read_fields(name, task, limits))
        if "x" in arrays:
            arrays["x"] = prepare_features(arrays["x"])
    return _core.Task(
        name,
        b"",
        [make_array(key, values) for key, values in arrays.items()],
        [make_array(key, values) for key, values in columns.items()],
        list(reading.items()),
    )


def _read_fields(name: str, task: Task, limits: ReadLimits) -> tuple[dict[str, Any], bool]:
    """The task's values by name, and whether they were collected from items."""
    if isinstance(task, Mapping):
        return {str(key): values for key, values in task.items() if values is not None}, False
    # A subclass that overrides __getitem__ may transform its tensors.
    if getattr(getattr(type(task), "__getitem__", None), "__qualname__", "") == "TensorDataset.__getitem__":
        task = task.tensors if len(task.tensors) > 1 else (task.tensors[0], None)
    if isinstance(task, tuple | list) and is_text_list(task):
        return {"x": list(task)}, False
    if isinstance(task, tuple | list) and not _is_list_of_items(task):
        if len(task) != 2:
            raise _core.InputError(f"{name} has {len(task)} parts. Give (x, y), or a dictionary of arrays.")
        return _read_fields(name, {"x": task[0], "y": task[1]}, limits)
    if _is_array(task):
        return {"x": task}, False
    is_indexed = hasattr(task, "__len__") and hasattr(task, "__getitem__") and not isinstance(task, list)
    if is_indexed and not is_instance(task, "torch.utils.data", "IterableDataset"):
        return read_map_style(name, task, limits), True
    if not isinstance(task, Iterable):
        raise _core.InputError(
            f"{name} has the type {type(task).__name__}. Give (x, y), a data frame, a dictionary of arrays, a dataset, "
            "an iterable of batches or a path."
        )
    fields = read_iterable(name, task, limits)
    return ({"x": fields}, False) if is_frame(fields) else (fields, True)


def _is_array(value: Any) -> bool:
    return (
        is_instance(value, "polars", "LazyFrame")
        or is_instance(value, "datasets.arrow_dataset", "Column")
        or isinstance(value, memoryview)
        or any(hasattr(value, attribute) for attribute in ("__array__", "__array_interface__", "toarray", "detach"))
    )


def _is_list_of_items(task: Any) -> bool:
    """Distinguishes a list of batches or samples from [x, y]."""

    def is_item(item: Any) -> bool:
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
            return True
        if isinstance(item, tuple | list) and 1 <= len(item) <= 2:
            return is_image(item[0]) or isinstance(item[0], Mapping) or len(getattr(item[0], "shape", ())) > 0
        return isinstance(item, Mapping) or is_image(item)

    if not isinstance(task, list) or not task:
        return False
    # Two arrays or frames are [x, y], so only another number of them is a list of batches.
    are_arrays = len(task) != 2 and len({getattr(item, "shape", (0,))[1:] for item in task}) == 1
    return all(map(is_item, task)) or (are_arrays and all(map(_is_array, task)))


def _split_table(name: str, fields: dict[str, Any], is_collected: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The named arrays, and the table columns."""
    if is_collected and "x" not in fields and all(map(_has_scalar_rows, fields.values())):
        return {}, fields
    frame = fields.get("x")
    if is_instance(frame, "polars", "LazyFrame"):
        frame = fields["x"].collect()
    if frame is None or not hasattr(frame, "columns"):
        return fields, {}
    arrays = {key: values for key, values in fields.items() if key != "x"}
    is_arrow = is_instance(frame, "pyarrow", "Table", "RecordBatch")
    titles = list(frame.column_names if is_arrow else frame.columns)
    if len(set(titles)) < len(titles):
        raise _core.InputError(f"{name} has two columns of one name. Rename one.")
    if is_arrow:
        from ._arrow import convert_table

        return arrays, convert_table(frame)
    _require_same_order(name, frame, arrays.get("y"))
    # A frame that was made from an array has numbered columns, and is that array.
    if "y" in arrays and set(titles) == set(range(len(titles))):
        return {"x": frame if titles == sorted(titles) else frame[sorted(titles)], **arrays}, {}
    return arrays, {str(title): frame[title] for title in titles}


def _has_scalar_rows(values: Any) -> bool:
    if isinstance(values, list):
        return not any(isinstance(cell, np.ndarray | list) or is_image(cell) for cell in values[:100])
    return isinstance(values, np.ndarray) and values.ndim == 1


def _require_same_order(name: str, frame: Any, labels: Any) -> None:
    """Rows and labels are paired by position, so indices in different orders are a mistake."""
    row_index, label_index = getattr(frame, "index", None), getattr(labels, "index", None)
    if row_index is None or label_index is None or callable(label_index) or np.array_equal(row_index, label_index):
        return
    if set(row_index) == set(label_index):
        raise _core.InputError(
            f"The rows and labels of {name} have one index in two orders. Give y.loc[x.index], or y.to_numpy()."
        )
