"""Typed reports of how the inputs were read, and of what in them was not used."""

import json
import warnings
from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """A warning or a remark about the data. Match on `code`, which is stable, rather than on `message`."""

    code: str
    severity: str
    message: str
    #: The command-line name of the option that changes it, if there is one.
    option: str | None
    tasks: list[str]
    columns: list[str]
    row_count: int
    lines: list[int]

    def __str__(self) -> str:
        return f"{', '.join(self.tasks)}: {self.message}" if self.tasks else self.message


class DataWarning(UserWarning):
    """A diagnostic of a call that returns no result to hold it."""


def parse_diagnostics(text: str) -> list[Diagnostic]:
    return [Diagnostic(**entry) for entry in json.loads(text)]


def issue_warnings(diagnostics: list[Diagnostic]) -> None:
    # The user's frame is above this function, its caller, the generated function and `check_keywords`.
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), DataWarning, stacklevel=5)
