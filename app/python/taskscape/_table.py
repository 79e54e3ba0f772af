"""A query's table, as one NumPy array for each column."""

import html
import importlib
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.intp]
BoolArray: TypeAlias = NDArray[np.bool_]
#: Of strings, or of values that may be None.
ObjectArray: TypeAlias = NDArray[np.object_]

_DTYPES: dict[Any, type] = {FloatArray: np.float64, IntArray: np.intp, BoolArray: np.bool_, ObjectArray: np.object_}
_MAX_PRINTED_ROWS = 10
_TableType = TypeVar("_TableType", bound="Table")


def import_optional(module: str, caller: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{caller} needs {package}. Install it with: pip install {package}", name=package) from error


def _list_values(column: NDArray[Any]) -> list[Any]:
    """With None for a number that is not finite, as in JSON."""
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        return [value if math.isfinite(value) else None for value in values]
    return values


class Table:
    """Columns of equal length.

    `table.name` and `table["name"]` are a column, `table[3]` is a row as a dictionary, and a slice, a mask or an
    array of indices selects a smaller table. Iteration yields the rows.
    """

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)
        if self._columns and len(self) == 0:
            # Without a value, only the annotation tells a column's type.
            annotations = get_type_hints(type(self))
            self._columns = {key: np.empty(0, _DTYPES.get(annotations.get(key), object)) for key in columns}
        vars(self).update({key: column for key, column in self._columns.items() if not hasattr(type(self), key)})

    @property
    def column_names(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> dict[str, Any]: ...
    @overload
    def __getitem__(self: _TableType, key: slice | list[int] | NDArray[Any]) -> _TableType: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._columns[key]
        if isinstance(key, int | np.integer):
            return self[[int(key)]].to_records()[0]
        return type(self)({name: column[key] for name, column in self._columns.items()})

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.to_records())

    def to_records(self) -> list[dict[str, Any]]:
        """Returns the rows as dictionaries of Python values, with None for a missing number."""
        names = self.column_names
        rows = zip(*map(_list_values, self._columns.values()), strict=True)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def to_lists(self) -> dict[str, list[Any]]:
        """Returns the columns as lists of Python values, with None for a missing number."""
        return {name: _list_values(column) for name, column in self._columns.items()}

    def to_frame(self) -> "pandas.DataFrame":
        """Returns the table as a pandas data frame."""
        return import_optional("pandas", "to_frame()").DataFrame(self._columns)

    def _format_cells(self) -> list[list[str]]:
        def format_value(value: Any) -> str:
            return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)

        return [self.column_names, *(list(map(format_value, row.values())) for row in self[:_MAX_PRINTED_ROWS])]

    def __repr__(self) -> str:
        cells = self._format_cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([*("  ".join(map(str.rjust, row, widths)) for row in cells), f"[{len(self):,} rows]"])

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for index, row in enumerate(self._format_cells())
            for tag in ["td" if index else "th"]
        )
        return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table><p>{len(self):,} rows</p>"
