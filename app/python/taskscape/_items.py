"""Reads datasets that produce one item at a time: map-style datasets, and iterables of batches or samples."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._arrays import detach_tensor, encode_image, estimate_image_bytes, is_image, is_instance, make_array

#: An iterable that states no length is taken to be endless once it exceeds either of these.
MAX_UNSIZED_ROWS = 1_000_000
MAX_UNSIZED_BYTES = 2 << 30
#: The sizes above which the core reads only the sampled rows of an array, and of image files.
MAX_EAGER_ARRAY_BYTES = 64_000_000
MAX_EAGER_IMAGE_BYTES = 256_000_000
#: The number of items that a dataset's `targets` attribute is checked against before it is used.
_CHECKED_LABEL_COUNT = 64
_SCALAR_TYPES = (int, float, str, np.generic, type(None))

#: The core's threads may request rows concurrently, and a dataset need not be thread-safe.
_item_lock = threading.RLock()


@dataclass(frozen=True)
class ReadLimits:
    #: The value of `samples`; None for all rows.
    max_sample_count: int | None = None
    #: Whether the sample is the first rows, so that an iterable need not be exhausted.
    takes_first_rows: bool = False
    #: Receives a line of progress.
    report: Callable[[str], None] = lambda _: None


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "__array__")


def _split_item(name: str, item: Any) -> dict[str, Any]:
    """The fields of a sample or a batch: "x" and "y" for a tuple, or a dictionary's own."""
    if not isinstance(item, tuple):
        if isinstance(item, Mapping):
            return {str(key): value for key, value in item.items()}
        # A list of numbers is one row of features.
        if not isinstance(item, list) or all(isinstance(part, _SCALAR_TYPES) for part in item):
            return {"x": item}
    if len(item) == 2 and isinstance(item[0], np.ndarray):
        return {"x": item[0], "y": item[1]}
    if not 1 <= len(item) <= 2:
        raise _core.InputError(f"The items of {name} have {len(item)} parts. Yield (x, y), x alone, or a dictionary.")
    if isinstance(item[0], Mapping):
        return _split_item(name, item[0]) | dict(zip(["label"], item[1:], strict=False))
    return dict(zip("xy", item, strict=False))


def _copy_value(value: Any) -> Any:
    """A scalar, a NumPy array, a list or an image. It is a copy, since a loader may reuse its buffers."""
    if isinstance(value, _SCALAR_TYPES):
        return value
    if type(value) is np.ndarray and value.ndim > 0 and value.dtype.kind != "U":
        return value.copy()
    if is_image(value):
        return value.copy()
    if isinstance(value, list | tuple):
        return [_copy_value(each) for each in value]
    value = detach_tensor(value)
    if hasattr(value, "toarray"):
        value = value.toarray()
    if not hasattr(value, "__array__"):
        return value
    if is_instance(value, "numpy.ma", "MaskedArray") and np.ma.is_masked(value):
        value = value.astype(np.float64).filled(np.nan)
    array = np.asarray(value)
    if array.ndim == 0:
        return array[()]
    return array.astype(object) if array.dtype.kind == "U" else array.copy()


def _count_bytes(value: Any) -> int:
    if isinstance(value, list):
        return len(value) * _count_bytes(value[0]) if value else 0
    return int(getattr(value, "nbytes", 0) or estimate_image_bytes(value) or sys.getsizeof(value))


def _check_keys(name: str, index: int, fields: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    if fields.keys() != expected.keys():
        raise _core.InputError(
            f"Item {index} of {name} has the fields {', '.join(fields)}, but item 0 has {', '.join(expected)}."
        )


def _check_shapes(name: str, key: str, shapes: Iterable[tuple[int, ...]]) -> None:
    if len(distinct := list(dict.fromkeys(shapes))) > 1:
        raise _core.InputError(
            f"The field {key} of {name} has rows of shape {distinct[0]} and of shape {distinct[1]}. "
            "Resize or pad them to one shape."
        )


def _stack_samples(name: str, key: str, cells: list[Any]) -> Any:
    if not all(isinstance(cell, np.ndarray) for cell in cells):
        return cells
    _check_shapes(name, key, (cell.shape for cell in cells))
    return np.array(cells)


def _join_batches(name: str, key: str, batches: list[Any]) -> Any:
    if not all(isinstance(batch, np.ndarray) for batch in batches):
        return _stack_samples(name, key, [cell for batch in batches for cell in batch])
    _check_shapes(name, key, (batch.shape[1:] for batch in batches))
    return np.concatenate(batches)


def _is_batch(fields: Mapping[str, Any]) -> bool:
    """A sample has a scalar or an image among its fields, or is a single vector."""
    if not all(isinstance(value, np.ndarray | list) for value in fields.values()):
        return False
    first, *others = fields.values()
    return bool(others) or len(first) == 0 or isinstance(first[0], np.ndarray | list) or is_image(first[0])


def _count_batch_rows(name: str, index: int, fields: Mapping[str, Any]) -> int:
    lengths = {key: len(value) if isinstance(value, np.ndarray | list) else None for key, value in fields.items()}
    if len(set(lengths.values())) != 1 or None in lengths.values():
        described = ", ".join(f"{key} has {'no' if count is None else count} rows" for key, count in lengths.items())
        raise _core.InputError(f"In batch {index} of {name}, {described}. Give every field one value for each row.")
    return next(iter(lengths.values())) or 0


def _undo_transposition(value: Any) -> Any:
    """PyTorch's default collation turns a batch of lists into a list of batches."""
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray | list):
        return np.stack([_undo_transposition(each) for each in value], axis=1)
    return value


class _IterationGuard:
    """Reports progress, and decides when to stop reading an iterable."""

    def __init__(self, name: str, items: Any, limits: ReadLimits) -> None:
        self._name, self._limits = name, limits
        try:
            self._stated_length = len(items)
        except TypeError:
            self._stated_length = 0
        self._max_row_count = max(MAX_UNSIZED_ROWS, limits.max_sample_count or 0)
        self._item_count = self._byte_count = self.row_count = 0
        self.final_row_count = limits.max_sample_count if limits.takes_first_rows else None

    def record_item(self, row_count: int, byte_count: int) -> bool:
        """Returns whether enough rows have been read. Raises InputError if the iterable appears to be endless."""
        self._item_count += 1
        self.row_count += row_count
        self._byte_count += byte_count
        self._limits.report(f"Reading {self._name}: {self.row_count:,} rows")
        if self.final_row_count is not None and self.row_count >= self.final_row_count:
            return True
        is_too_long = max(self.row_count, self._item_count) > self._max_row_count
        if self._item_count > self._stated_length and (is_too_long or self._byte_count > MAX_UNSIZED_BYTES):
            raise _core.InputError(
                f"{self._name} has not ended after {self.row_count:,} rows ({self._byte_count / 1e6:,.0f} MB), and "
                'may be endless. Pass sampling="first" to read only `samples` rows, or pass list(...) if it is finite.'
            )
        return False


def read_iterable(name: str, items: Any, limits: ReadLimits, are_batches: bool | None = None) -> Any:
    """The fields by name, or one data frame if the items are frames. By default the first item sets `are_batches`."""
    is_collated = is_instance(items, "torch.utils.data", "DataLoader") and items.batch_sampler is not None
    is_transposed = is_collated and getattr(items.collate_fn, "__name__", "") == "default_collate"
    are_batches = True if is_collated else are_batches
    guard = _IterationGuard(name, items, limits)
    parts: dict[str, list[Any]] = defaultdict(list)
    iterator = iter(items)
    for index, item in enumerate(iterator):
        if index == 0 and is_frame(item):
            return _read_frames(item, iterator, guard)
        fields = {key: _copy_value(value) for key, value in _split_item(name, item).items()}
        if is_transposed:
            fields = {key: _undo_transposition(value) for key, value in fields.items()}
        _check_keys(name, index, fields, parts or fields)
        are_batches = _is_batch(fields) if are_batches is None else are_batches
        row_count = _count_batch_rows(name, index, fields) if are_batches else 1
        for key, value in fields.items():
            parts[key] += [value] * (row_count > 0)
        if guard.record_item(row_count, sum(map(_count_bytes, fields.values()))):
            break
    if guard.row_count == 0:
        raise _core.InputError(f"{name} yields no rows. An iterator or a generator can be read only once.")
    join = _join_batches if are_batches else _stack_samples
    return {key: join(name, key, parts.pop(key))[: guard.final_row_count] for key in list(parts)}


def _read_frames(first: Any, others: Iterator[Any], guard: _IterationGuard) -> Any:
    frames, frame = [], first
    while frame is not None:
        frames.append(frame)
        frame = None if guard.record_item(len(frame), 8 * len(frame) * len(frame.columns)) else next(others, None)
    if is_instance(first, "polars", "DataFrame"):
        joined = sys.modules["polars"].concat(frames, how="diagonal_relaxed")
    elif is_instance(first, "pyarrow", "Table", "RecordBatch"):
        pyarrow = sys.modules["pyarrow"]
        joined = pyarrow.concat_tables(map(pyarrow.table, frames), promote_options="permissive")
    else:
        joined = sys.modules["pandas"].concat(frames, ignore_index=True)
    return joined[: guard.final_row_count]


def _find_stated_labels(dataset: Any) -> Any:
    """The labels that torchvision's datasets, and subsets of them, list without loading an item; or None."""
    if is_instance(dataset, "torch.utils.data", "Subset"):
        labels = _find_stated_labels(dataset.dataset)
        return None if labels is None else labels[np.asarray(dataset.indices)]
    for attribute in ("targets", "labels"):
        labels = getattr(dataset, attribute, None)
        if isinstance(labels, list | tuple) or hasattr(labels, "__array__"):
            try:
                labels = np.asarray(detach_tensor(labels))
            except ValueError:
                continue
            if labels.shape == (len(dataset),):
                return labels
    return None


class _MapStyleReader:
    def __init__(self, name: str, dataset: Any, limits: ReadLimits) -> None:
        self._name, self._dataset, self._limits = name, dataset, limits
        self._row_count = len(dataset)
        if self._row_count == 0:
            raise _core.InputError(f"{name} has no rows: its length is 0.")
        self._first = {key: _copy_value(value) for key, value in _split_item(name, dataset[0]).items()}
        self._stated_labels: dict[str, Any] = {}

    def read_fields(self) -> dict[str, Any]:
        key = max(self._first, key=lambda key: _count_bytes(self._first[key]))
        if not self._should_defer(self._first[key]):
            return self._read_all_rows(list(self._first))
        other_keys = [other for other in self._first if other != key]
        fields = self._adopt_stated_labels(other_keys) or self._read_all_rows(other_keys)
        fields[key] = self._defer_images(key) if is_image(self._first[key]) else self._defer_array(key)
        return {key: fields[key] for key in self._first}

    def _should_defer(self, value: Any) -> bool:
        if self._row_count <= (self._limits.max_sample_count or self._row_count):
            return False
        if is_image(value):
            return self._row_count * estimate_image_bytes(value) > MAX_EAGER_IMAGE_BYTES
        is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        return is_numeric and self._row_count * value.nbytes > MAX_EAGER_ARRAY_BYTES

    def _read_field(self, row: int, key: str) -> Any:
        with _item_lock:
            fields = _split_item(self._name, self._dataset[row])
            _check_keys(self._name, row, fields, self._first)
            for label_key, labels in self._stated_labels.items():
                if not np.array_equal(label := _copy_value(fields[label_key]), labels[row]):
                    raise _core.InputError(
                        f"Item {row} of {self._name} has the label {label}, but its attribute targets or labels has "
                        f"{labels[row]}. Update or delete that attribute."
                    )
            return _copy_value(fields[key])

    def _read_all_rows(self, keys: list[str]) -> dict[str, Any]:
        cells: dict[str, list[Any]] = {key: [] for key in keys}
        for row in range(self._row_count if keys else 0):
            if row % 16 == 0:
                self._limits.report(f"Reading {self._name}: {row:,} of {self._row_count:,} rows")
            fields = _split_item(self._name, self._dataset[row])
            _check_keys(self._name, row, fields, self._first)
            for key in keys:
                cells[key].append(_copy_value(fields[key]))
        return {key: _stack_samples(self._name, key, cells.pop(key)) for key in keys}

    def _adopt_stated_labels(self, keys: list[str]) -> dict[str, Any]:
        """Saves a pass over all items. Every item that is loaded later is checked against these labels too."""
        if len(keys) == 1 and (labels := _find_stated_labels(self._dataset)) is not None:
            rows = np.linspace(0, self._row_count - 1, _CHECKED_LABEL_COUNT).astype(int).tolist()
            if all(np.array_equal(self._read_field(row, keys[0]), labels[row]) for row in rows):
                self._stated_labels = {keys[0]: labels}
        return dict(self._stated_labels)

    def _defer_images(self, key: str) -> _core.Array:
        sizes = [estimate_image_bytes(self._first[key])] * self._row_count
        return _core.Array.from_images(key, sizes, lambda row: encode_image(self._read_field(row, key)))

    def _defer_array(self, key: str) -> _core.Array:
        first = self._first[key]

        def read_rows(rows: list[int]) -> _core.Array:
            array = np.empty((len(rows), *first.shape), first.dtype)
            for index, row in enumerate(rows):
                value = np.asarray(self._read_field(row, key))
                _check_shapes(self._name, key, (first.shape, value.shape))
                if not np.can_cast(value.dtype, first.dtype, "same_kind" if first.dtype.kind == "f" else "safe"):
                    raise _core.InputError(
                        f"The field {key} of {self._name} has the type {first.dtype} in item 0, but {value.dtype} in "
                        f"item {row}. Convert them to one type."
                    )
                array[index] = value
            return make_array(key, array)

        return _core.Array.from_rows(key, first.dtype.str, (self._row_count, *first.shape), read_rows)


def read_map_style(name: str, dataset: Any, limits: ReadLimits) -> dict[str, Any]:
    """The fields by name. The features of a large dataset are loaded only for the rows that the core samples."""
    return _MapStyleReader(name, dataset, limits).read_fields()
