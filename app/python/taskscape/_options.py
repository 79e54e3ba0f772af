"""Converts keyword arguments to the settings of the core's option tables."""

import functools
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from . import _core, _inputs
from ._encoders import set_encoder_function
from ._items import ReadLimits
from ._running import show_progress

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")


@functools.cache
def get_option_tables() -> dict[str, Any]:
    return dict(json.loads(_core.describe_options()))


def reject_unknown_names(owner: str, kind: str, names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            suggestion = _core.suggest_name(str(name), list(known_names))
            remedy = suggestion or (f" Use one of {', '.join(known_names)}." if 0 < len(known_names) <= 20 else "")
            raise _core.InputError(f'{owner} has no {kind} "{name}".{remedy}')


def check_keywords(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """Makes an unknown keyword an InputError that suggests the nearest parameter."""
    code = function.__code__
    names = [name for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if name != "self"]

    @functools.wraps(function)
    def call_checked(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Returned:
        reject_unknown_names(f"{function.__name__}()", "option", keywords, names)
        return function(*arguments, **keywords)

    return call_checked


def _format_value(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(f"{key}={entry}" for key, entry in value.items())
    is_list = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    return ",".join(map(str, value)) if is_list else str(value)


def make_settings(keywords: Mapping[str, Any]) -> dict[str, str]:
    """As text, under the command line's names. None leaves an option at its default."""
    return {name.replace("_", "-"): _format_value(value) for name, value in keywords.items() if value is not None}


class CallOptions:
    """The options among a generated function's arguments, sorted by table and validated."""

    def __init__(self, arguments: Mapping[str, Any], query: str = "") -> None:
        tables = get_option_tables()
        remaining = dict(arguments)
        if remaining.get("samples", "") is None:
            remaining["samples"] = "all"

        def take_settings(table: Iterable[str]) -> dict[str, str]:
            return make_settings({name: remaining.pop(name) for name in table if name in remaining})

        self.parameters = take_settings(tables["queries"][query]["options"] if query else ())
        self.reading = take_settings(tables["reading"])
        function = remaining.pop("encoder") if callable(remaining.get("encoder")) else None
        self.settings = list(take_settings(tables["run"]).items())
        self.run = _core.Options(remaining.get("preset") or "default", self.settings)
        if function is not None:
            set_encoder_function(self.run, function)
        self.execution: dict[str, Any] = {
            name: remaining[name] for name in ("threads", "cache", "progress") if name in remaining
        }
        reading = {name.replace("-", "_"): value for name, value in (remaining.get("reading") or {}).items()}
        reject_unknown_names("reading", "option", reading, tables["reading"])
        for name, value in make_settings(reading).items():
            if self.reading.setdefault(name, value) != value:
                raise _core.InputError(f"{name.replace('-', '_')} has one value as a keyword, and another in reading.")
        try:
            _core.check_options(self.run, list(self.reading.items()), query, self.parameters)
        except _core.InputError as error:
            message = str(error)
            for name in (*self.parameters, *self.reading, *dict(self.settings)):
                message = message.replace(f"option {name} ", f"option {name.replace('-', '_')} ")
            raise _core.InputError(message) from None

    def make_tasks(self, tasks: Mapping[Any, _inputs.Task] | Sequence[_inputs.FilePath]) -> list[_core.Task]:
        if isinstance(tasks, list | tuple) and all(isinstance(task, str | os.PathLike) for task in tasks):
            tasks = _inputs.name_tasks(tasks, "task")
        if not isinstance(tasks, Mapping):
            raise TypeError(
                f'The tasks must be a dictionary such as {{"a": (x, y)}} or a list of paths, '
                f"not {type(tasks).__name__}."
            )
        settings = dict(self.settings)
        samples = settings.get("samples", get_option_tables()["run"]["samples"]["default"]).strip()
        with show_progress(self.execution.get("progress", True)) as show:
            limits = ReadLimits(
                int(samples) if samples.isdigit() else None,
                settings.get("sampling", "").lower() == "first",
                lambda line: show(line.encode(errors="replace"), False),
            )
            return [_inputs.make_task(str(name), task, self.reading, limits) for name, task in tasks.items()]
