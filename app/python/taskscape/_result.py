"""The result of comparing tasks."""

import functools
import json
import os
import sys
from collections.abc import Iterator, KeysView, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _core, _inputs
from ._diagnostics import Diagnostic, parse_diagnostics
from ._generated_methods import QueryMethods, ViewName
from ._options import CallOptions, get_option_tables, make_settings, reject_unknown_names
from ._query_result import QueryResult
from ._running import running
from ._table import FloatArray, import_optional

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas

_ResultType = TypeVar("_ResultType", bound=QueryResult)


class Result(QueryMethods):
    """Matrices over the tasks, in the order of `tasks`. A cell that was not asked for, or did not converge, is NaN.

    `result["key"]` is `result.to_dict()["key"]`.
    """

    def __init__(self, held: _core.Result, execution: Mapping[str, Any]) -> None:
        self._held = held
        self._execution = execution

    @property
    def tasks(self) -> list[str]:
        """The names of the tasks, in the order of the matrices' rows and columns."""
        return self._held.tasks()

    @property
    def otdd_squared(self) -> FloatArray | None:
        """The matrix of squared OTDD, or None if it was not computed."""
        return self.matrix("otdd")

    @property
    def wte_squared(self) -> FloatArray | None:
        """The matrix of squared WTE distances, or None if they were not computed."""
        return self.matrix("wte")

    @property
    def label_squared(self) -> FloatArray | None:
        """The squared label distance matrix, in the order of `label_names`. None for more than 2,500 classes."""
        table = np.asarray(self._held.label_squared())
        return table if table.size > 0 else None

    @property
    def label_names(self) -> list[str]:
        """The names of all classes, each as task/class."""
        return self._held.label_names()

    @property
    def notes(self) -> list[str]:
        """The diagnostics as sentences."""
        return self._held.notes()

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The notes, each with its code and the tasks, columns and rows that it concerns."""
        return parse_diagnostics(self._held.diagnostics())

    def matrix(self, method: str) -> FloatArray | None:
        """Returns the matrix of `method`, with sources as rows, or None if it was not computed."""
        values = self._held.matrix(method)
        return None if values is None else np.asarray(values)

    def ranking(self, target: str | None = None) -> list[str]:
        """Returns the other tasks' names, from the nearest to `target`, which is by default the run's target."""
        names = self.tasks
        return [names[task] for task in self._held.ranking(None if target is None else str(target))]

    def to_dict(self) -> dict[str, Any]:
        """Returns what the command line prints with --json."""
        return dict(json.loads(self._held.json()))

    @functools.cached_property
    def _entries(self) -> dict[str, Any]:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def keys(self) -> KeysView[str]:
        """Returns the keys of `to_dict()`."""
        return self._entries.keys()

    def to_frame(self, method: str | None = None) -> "pandas.DataFrame":
        """Returns a pandas frame with a row for each pair, and a column such as `otdd_squared` for each method.

        With `method`, it is that method's matrix instead, with sources as rows.
        """
        pandas = import_optional("pandas", "to_frame()")
        value_names = _core.list_methods(self._held)
        if method is not None:
            reject_unknown_names("This result", "method", [method], value_names)
            index = pandas.Index(self.tasks, name=value_names[method])
            return pandas.DataFrame(self.matrix(method), index, self.tasks)
        matrices = {name: np.asarray(self.matrix(key)) for key, name in value_names.items()}
        has_value = np.any([~np.isnan(matrix) for matrix in matrices.values()], axis=0)
        sources, targets = np.nonzero(has_value & ~np.eye(len(self.tasks), dtype=bool))
        names = np.array(self.tasks, dtype=object)
        columns = {name: matrix[sources, targets] for name, matrix in matrices.items()}
        return pandas.DataFrame({"source": names[sources], "target": names[targets], **columns})

    def plot(self, view: ViewName | None = None, **options: Any) -> "matplotlib.figure.Figure":
        """Draws each method's matrix, or one of the app's views with its options, and returns the matplotlib figure."""
        from ._plot import draw_figure

        views = get_option_tables()["views"]
        if view is not None:
            reject_unknown_names("plot()", "view", [view], views)
        reject_unknown_names(f"plot({view!r})", "option", options, views[view]["options"] if view else ())
        with running(**self._execution) as execution:
            data = _core.make_view_figure(self._held, view or "", make_settings(options), execution)
        return draw_figure(data)

    def answer(self, query: str, /, **options: Any) -> QueryResult:
        """Runs the query with this name: `answer("order")` is `order()`."""
        reject_unknown_names("Taskscape", "query", [query], get_option_tables()["queries"])
        result: QueryResult = getattr(self, query)(**options)
        return result

    def _run_query(self, query: str, result_type: type[_ResultType], arguments: Mapping[str, Any]) -> _ResultType:
        parameters = CallOptions(arguments, query).parameters
        with running(**self._execution) as execution:
            run = _core.query_result(query, self._held, parameters, execution)
        return result_type._from_run(run, self._execution)

    def save(self, path: _inputs.FilePath, *, wte_vectors: bool = False) -> None:
        """Saves the result as HDF5, which the app and `load` open. It never replaces a dataset."""
        with running(**self._execution) as execution:
            self._held.save(os.fsencode(path), wte_vectors, execution)

    def show(self) -> None:
        """Opens the result in the desktop app, and returns at once."""
        import subprocess
        import tempfile
        import threading

        program = Path(_core.program("taskscape"))
        if not program.is_file():
            raise FileNotFoundError("The Taskscape app is not installed, or taskscape-cli is not on the PATH.")
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
            raise RuntimeError("There is no display to open the app on. Save the result, and open it where there is.")
        path = Path(tempfile.mkdtemp(prefix="taskscape-")) / "result.h5"
        self.save(path)
        # A process of its own removes the file, since the app may outlast this one.
        watch = "import shutil, subprocess, sys; subprocess.run(sys.argv[2:]); shutil.rmtree(sys.argv[1])"
        words = [sys.executable, "-I", "-c", watch, str(path.parent), str(program), str(path)]
        threading.Thread(target=subprocess.Popen(words, start_new_session=True).wait, daemon=True).start()

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        """As it is saved, so without its rows."""
        import tempfile

        with tempfile.TemporaryDirectory() as directory:
            self.save(path := Path(directory) / "result.h5")
            return _unpickled, (path.read_bytes(),)

    def __repr__(self) -> str:
        return self._held.text().decode(errors="replace") + "".join(f"Note: {note}\n" for note in self.notes)

    def _repr_html_(self) -> str:
        return self._held.html().decode(errors="replace")


def load(path: _inputs.FilePath) -> Result:
    """Opens a saved result. It has no rows, which `explain`, `rank` and `shift` need."""
    with running() as execution:
        return Result(_core.load(os.fsencode(path), execution), {})


def _unpickled(saved: bytes) -> Result:
    import tempfile

    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory) / "result.h5").write_bytes(saved)
        return load(path)
