"""Converts Arrow tables, and the Hugging Face datasets that are stored as such. Imported only for those inputs."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _core
from ._arrays import EncodedText, encode_image, is_instance, make_object_array


def convert_table(table: Any, features: Any = None) -> dict[str, Any]:
    """Each column by name, in a form that `make_array` takes. `features` are a Hugging Face dataset's."""
    columns: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        feature: Any = (features or {}).get(name)
        if is_instance(feature, "datasets.features", "Image"):
            columns[name] = _convert_images(name, column, feature)
        elif is_instance(getattr(feature, "feature", None), "datasets.features", "ClassLabel"):
            names = feature.feature.names
            columns[name] = ["|".join(names[code] for code in codes or () if code >= 0) for codes in column.to_pylist()]
        else:
            columns[name] = _convert_column(name, column)
    return columns


def _convert_images(name: str, column: Any, feature: Any) -> _core.Array:
    """The files stay encoded in the table, and the core decodes only the sampled ones."""
    # An image that is stored by its path has no known size. This many bytes is typical of a photograph.
    assumed_size = 100_000
    sizes = pc.binary_length(pc.struct_field(column, "bytes")).fill_null(assumed_size).to_pylist()

    def read_file(row: int) -> bytes:
        cell = column[row].as_py()
        if cell is None or cell["bytes"] is not None:
            return b"" if cell is None else bytes(cell["bytes"])
        path = Path(cell["path"])
        return path.read_bytes() if path.is_file() else encode_image(type(feature)().decode_example(cell))

    return _core.Array.from_images(name, sizes, read_file)


def _is_list(data_type: Any) -> bool:
    return isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _convert_column(name: str, column: Any) -> Any:
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if isinstance(column, pa.FixedShapeTensorArray):
        return column.to_numpy_ndarray()
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    column = column.dictionary_decode() if isinstance(column, pa.DictionaryArray) else column
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        encoded = column.dictionary_encode(null_encoding="encode")
        return EncodedText(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
    if _is_list(column.type):
        return _convert_lists(column)
    if pa.types.is_nested(column.type) or column.type in (pa.binary(), pa.large_binary()):
        return _core.Array.from_unsupported(name, len(column), f"has the Arrow type {column.type}")
    return column.to_numpy(zero_copy_only=False)


def _convert_lists(column: Any) -> Any:
    """Numeric lists of one shape become one array without a Python object for each value."""
    values, shape = column, [len(column)]
    while _is_list(values.type) and values.null_count == 0:
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) != 1:
            break
        values, shape = values.flatten(), [*shape, *lengths]
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type) or pa.types.is_boolean(values.type):
        return np.reshape(values.to_numpy(zero_copy_only=False), shape)
    return make_object_array(column.to_pylist())
