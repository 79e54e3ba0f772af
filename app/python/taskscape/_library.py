"""A directory of tasks, in which each new one costs one solve."""

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _core, _inputs
from ._diagnostics import issue_warnings, parse_diagnostics
from ._options import CallOptions
from ._result import Result
from ._running import running


class LibraryBase:
    """The methods of `Library` that take no options, and the bodies of the generated ones."""

    def __init__(
        self, folder: _inputs.FilePath, *, threads: int | None = None, cache: bool = True, progress: bool = True
    ) -> None:
        self._directory = _core.Library(os.fsencode(os.path.abspath(folder)))
        self._execution: dict[str, Any] = {"threads": threads, "cache": cache, "progress": progress}

    def remove(self, *names: str) -> None:
        """Removes these tasks, without changing the embedding of any other."""
        self._directory.remove([str(name) for name in names])

    def refit(self) -> None:
        """Fits the library again, to the tasks that it now has."""
        with running(**self._execution) as execution:
            self._directory.refit(execution)

    def info(self) -> dict[str, Any]:
        """Returns the library's tasks, how well each fits, and whether a refit is due."""
        with running(**self._execution) as execution:
            return dict(json.loads(self._directory.info(execution)))

    def compare(self, method: str = "estimate") -> Result:
        """Compares all of the library's tasks with each other."""
        with running(**self._execution) as execution:
            return Result(self._directory.compare(method, None, execution), self._execution)

    def _create_library(self, arguments: Mapping[str, Any]) -> None:
        options = CallOptions({**arguments, **self._execution})
        inputs = options.make_tasks(arguments["tasks"])
        with running(**self._execution) as execution:
            diagnostics = self._directory.create(inputs, options.run, execution)
        issue_warnings(parse_diagnostics(diagnostics))

    def _add_tasks(self, arguments: Mapping[str, Any]) -> None:
        inputs = CallOptions({**arguments, **self._execution}).make_tasks(arguments["tasks"])
        with running(**self._execution) as execution:
            diagnostics = self._directory.add(inputs, execution)
        issue_warnings(parse_diagnostics(diagnostics))

    def _rank_tasks(self, arguments: Mapping[str, Any]) -> Result:
        options = CallOptions({**arguments, **self._execution})
        (target,) = options.make_tasks({arguments["name"]: arguments["target"]})
        method = dict(options.settings).get("method", "estimate")
        with running(**self._execution) as execution:
            return Result(self._directory.compare(method, target, execution), self._execution)
