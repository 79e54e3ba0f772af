"""The bodies of the generated functions. Each takes that function's arguments by name."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from . import _core, _inputs
from ._diagnostics import issue_warnings, parse_diagnostics
from ._encoders import Embedding, to_numpy
from ._options import CallOptions, get_option_tables, reject_unknown_names
from ._query_result import QueryResult
from ._result import Result
from ._running import running

_ResultType = TypeVar("_ResultType", bound=QueryResult)


def _name_pair(arguments: Mapping[str, Any], keys: Sequence[str]) -> dict[str, _inputs.Task]:
    names = arguments.get("names")
    if names is None:
        names = []
        for key in keys:
            names.append(_inputs.choose_name(arguments[key], key, names))
    if isinstance(names, str) or len(names) != 2 or str(names[0]) == str(names[1]):
        raise _core.InputError(f"names cannot be {names!r}. Give two different names.")
    return {str(name): arguments[key] for name, key in zip(names, keys, strict=True)}


def _name_sources(sources: Any) -> dict[str, _inputs.Task]:
    if isinstance(sources, Mapping):
        return {str(name): task for name, task in sources.items()}
    if not isinstance(sources, list | tuple):
        raise TypeError(f"sources must be a dictionary or a list of tasks, not {type(sources).__name__}.")
    return _inputs.name_tasks(sources, "source")


def _run_query(
    query: str,
    result_type: type[_ResultType],
    arguments: Mapping[str, Any],
    tasks: Mapping[Any, _inputs.Task],
    target_index: int | None = None,
) -> _ResultType:
    # A query without the option uses every row, so no iterable is cut short.
    options = CallOptions({"samples": "all", **arguments}, query)
    inputs = options.make_tasks(tasks)
    with running(**options.execution) as execution:
        run = _core.query_tasks(query, inputs, options.run, target_index, options.parameters, execution)
    return result_type._from_run(run, options.execution)


def query_tasks(query: str, result_type: type[_ResultType], arguments: Mapping[str, Any]) -> _ResultType:
    return _run_query(query, result_type, arguments, arguments["tasks"])


def query_pair(query: str, result_type: type[_ResultType], arguments: Mapping[str, Any]) -> _ResultType:
    """The query's two task options hold the tasks themselves."""
    keys = [key for key, option in get_option_tables()["queries"][query]["options"].items() if option["type"] == "task"]
    tasks = _name_pair(arguments, keys)
    return _run_query(query, result_type, {**arguments, **dict(zip(keys, tasks, strict=True))}, tasks)


def query_sources(query: str, result_type: type[_ResultType], arguments: Mapping[str, Any]) -> _ResultType:
    tasks, target = _name_sources(arguments["sources"]), arguments["target"]
    name = target
    if isinstance(target, str) and not os.path.exists(target):
        reject_unknown_names("sources", "task, nor is there a file, named", [target], tasks)
    if not (isinstance(target, str) and target in tasks):
        tasks[name := _inputs.choose_name(target, "target", tasks)] = target
    return _run_query(query, result_type, {**arguments, "target": name}, tasks, list(tasks).index(name))


def audit_task(query: str, result_type: type[_ResultType], arguments: Mapping[str, Any]) -> _ResultType:
    if arguments["reference"] is None:
        return _run_query(
            query, result_type, arguments, {_inputs.choose_name(arguments["data"], "data", ()): arguments["data"]}
        )
    tasks = _name_pair(arguments, ("data", "reference"))
    return _run_query(query, result_type, {**arguments, "reference": list(tasks)[1]}, tasks)


def _compare_tasks(options: CallOptions, tasks: Mapping[Any, _inputs.Task], target: Any = None) -> _core.Result:
    inputs = options.make_tasks(tasks)
    with running(**options.execution) as execution:
        target = None if target is None else str(target)
        return _core.compare(inputs, options.run, target, execution)


def compare_tasks(arguments: Mapping[str, Any]) -> Result:
    options = CallOptions(arguments)
    return Result(_compare_tasks(options, arguments["tasks"], arguments["target"]), options.execution)


def compute_otdd(arguments: Mapping[str, Any]) -> float:
    options = CallOptions({**arguments, "method": "otdd"})
    result = Result(_compare_tasks(options, _name_pair(arguments, ("first", "second"))), options.execution)
    issue_warnings(result.diagnostics)
    matrix = result.otdd_squared
    assert matrix is not None
    return float(matrix[0, 1]) if arguments["squared"] else math.sqrt(matrix[0, 1])


def embed_task(arguments: Mapping[str, Any]) -> Embedding:
    options = CallOptions({**arguments, "samples": "all"})
    (task,) = options.make_tasks({_inputs.choose_name(arguments["data"], "data", ()): arguments["data"]})
    with running(**options.execution) as execution:
        arrays, diagnostics = _core.embed(task, options.run, execution)
    issue_warnings(parse_diagnostics(diagnostics))
    by_key = {array.key: to_numpy(array) for array in arrays}
    return Embedding(by_key["x"], by_key.get("y"))


def inspect_tasks(arguments: Mapping[str, Any]) -> dict[str, Any]:
    options = CallOptions(arguments)
    inputs = options.make_tasks(arguments["tasks"])
    with running(progress=False) as execution:
        return dict(json.loads(_core.inspect(inputs, options.run, execution)))
