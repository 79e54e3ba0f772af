"""The result of a query: a dictionary with the command's keys, which are also typed attributes."""

import functools
import html
import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import make_object_array
from ._diagnostics import Diagnostic
from ._options import reject_unknown_names
from ._running import running
from ._table import ObjectArray, Table

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas

_ResultType = TypeVar("_ResultType", bound="QueryResult")
_get_annotations = functools.cache(get_type_hints)


def _unpack_column(column: Any, annotation: Any) -> NDArray[Any]:
    if isinstance(column, list):
        return make_object_array(column)
    values = np.frombuffer(column[1], column[0])
    # A column without any value arrives as NaN, whatever its type.
    if annotation == ObjectArray:
        return np.full(len(values), None) if values.dtype.kind == "f" else values.astype(object)
    return values


def _make_table(table_type: Any, columns: Mapping[str, Any]) -> Table:
    annotations = _get_annotations(table_type)
    table: Table = table_type({name: _unpack_column(column, annotations.get(name)) for name, column in columns.items()})
    return table


def _to_attribute(value: Any, annotation: Any) -> Any:
    """A nested object becomes the record that its annotation, `Record | None`, names."""
    if isinstance(value, dict) and type(None) in get_args(annotation):
        return get_args(annotation)[0](**value)
    return math.nan if value is None and annotation is float else value


class QueryResult(dict[str, Any]):
    """What the command of the same name prints with --json.

    As a dictionary it holds JSON values: a table is a list of dictionaries, and a missing number is None. As an
    attribute, a table is a `Table` of NumPy arrays, and a missing float is NaN.
    """

    #: The result in a few sentences.
    verdict: str
    #: What was not used, or could mislead.
    diagnostics: list[Diagnostic]
    #: The inputs' hashes and the settings.
    provenance: str

    #: The table that `to_frame` returns by default; if None, the first.
    _main_table: ClassVar[str | None] = None

    @classmethod
    def _from_run(cls: type[_ResultType], run: _core.QueryRun, execution: Mapping[str, Any]) -> _ResultType:
        report = run.get_report()
        annotations = _get_annotations(cls)
        tables = {key: _make_table(annotations.get(key, Table), columns) for key, columns in report["tables"].items()}
        result = cls(report["facts"])
        for key, table in tables.items():
            result[key] = table.to_lists() if key in report["columnar"] else table.to_records()
        result.update(diagnostics=json.loads(report["diagnostics"]), provenance=report["provenance"])
        attributes = {key: _to_attribute(value, annotations.get(key)) for key, value in result.items()}
        attributes |= tables | {"diagnostics": [Diagnostic(**entry) for entry in result["diagnostics"]]}
        vars(result).update({key: value for key, value in attributes.items() if not hasattr(cls, key)})
        result._tables, result._text, result._html = tables, report["text"], report["html"]
        result._figure, result._execution = run, execution
        return result

    _tables: dict[str, Table]
    _text: str
    _html: str
    _execution: Mapping[str, Any]
    #: The run, which holds the tasks' rows, until the figure's data replaces it.
    _figure: _core.QueryRun | dict[str, Any]

    @property
    def notes(self) -> list[str]:
        """The diagnostics as sentences."""
        return list(map(str, self.diagnostics))

    def to_frame(self, table: str | None = None) -> "pandas.DataFrame":
        """Returns the main table, or the one with the key `table`, as a pandas data frame."""
        table = table or self._main_table or next(iter(self._tables))
        reject_unknown_names("This result", "table", [table], self._tables)
        return self._tables[table].to_frame()

    def plot(self) -> "matplotlib.figure.Figure":
        """Draws the panels that the app shows for this query, and returns the matplotlib figure."""
        from ._plot import draw_figure

        return draw_figure(self._get_figure_data())

    def _get_figure_data(self) -> dict[str, Any]:
        if isinstance(figure := self._figure, _core.QueryRun):
            with running(**self._execution) as execution:
                figure = self._figure = figure.make_figure(execution)
        return figure

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_figure": self._get_figure_data()}

    def __repr__(self) -> str:
        return self._text + "".join(f"Note: {note}\n" for note in self.notes)

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        """IPython would otherwise print it as a dictionary."""
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return self._html + "".join(f"<p><small>Note: {html.escape(note)}</small></p>" for note in self.notes)
