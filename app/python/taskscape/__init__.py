"""How alike classification tasks are, by Wasserstein task embeddings and the exact OTDD."""

from . import _core, _generated_functions, _onnx_runtime
from ._core import InputError
from ._diagnostics import DataWarning, Diagnostic
from ._encoders import Embedding
from ._generated_functions import *  # noqa: F403
from ._query_result import QueryResult
from ._result import Result, load
from ._result_types import AuditResult, ExplainResult, OrderResult, RankResult, SelectResult, ShiftResult
from ._table import Table
from ._transport import Transport, transport

_onnx_runtime.register_package()

__version__ = _core.version
__all__ = [
    "AuditResult",
    "DataWarning",
    "Diagnostic",
    "Embedding",
    "ExplainResult",
    "InputError",
    "OrderResult",
    "QueryResult",
    "RankResult",
    "Result",
    "SelectResult",
    "ShiftResult",
    "Table",
    "Transport",
    "load",
    "transport",
]
__all__ += _generated_functions.__all__
