"""Converts one array, tensor, column or list of images to the core's array type."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

#: The core resizes larger image files, and may take a smaller axis of an array for its channels.
_PRESERVED_IMAGE_SIZES = range(5, 129)
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".avif", ".bmp", ".gif", ".pgm", ".ppm")


class EncodedText(NamedTuple):
    """A text column: row k is `values[codes[k]]`, where None is a missing value."""

    values: Sequence[str | None]
    codes: NDArray[np.integer[Any]]


def is_instance(value: Any, module: str, *class_names: str) -> bool:
    """`isinstance` for the classes of a library that may be absent. It never imports `module`."""
    library = sys.modules.get(module)
    return library is not None and any(isinstance(value, getattr(library, name, ())) for name in class_names)


def is_image(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def encode_image(image: Any) -> bytes:
    """A PIL image as an uncompressed, lossless file. None, a missing image, gives an empty file."""
    if image is None:
        return b""
    if not is_image(image):
        raise _core.InputError(f"A column of PIL images also holds a {type(image).__name__}. Give it one type.")
    if image.mode in ("L", "RGB"):
        return b"P%d %d %d 255\n" % (5 if image.mode == "L" else 6, *image.size) + bytes(image.tobytes())
    file = io.BytesIO()
    if image.mode in ("1", "P", "LA", "RGBA", "I;16"):
        image.save(file, "PNG", compress_level=0)
    elif image.mode in ("I", "F", "I;16B", "I;16L"):
        image.save(file, "TIFF", compression="raw")
    else:
        return encode_image(image.convert("RGB"))
    return file.getvalue()


def estimate_image_bytes(image: Any) -> int:
    return int(image.width * image.height * len(image.getbands())) if is_image(image) else 0


def detach_tensor(values: Any) -> Any:
    """Moves a PyTorch tensor to the CPU, in a type that NumPy has. Any other value is returned unchanged."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return values.float() if str(values.dtype) == "torch.bfloat16" else values


def make_object_array(cells: Sequence[Any]) -> NDArray[np.object_]:
    """One-dimensional, even if the cells are sequences."""
    return np.fromiter(cells, dtype=object, count=len(cells))


def is_text_list(cells: Sequence[Any]) -> bool:
    """Whether each cell is a string or a path, apart from missing ones."""
    is_present = (not _is_missing(cell) for cell in cells)
    return all(isinstance(cell, str | os.PathLike) or _is_missing(cell) for cell in cells) and any(is_present)


def _is_text_row(row: Any) -> bool:
    is_sequence = isinstance(row, list | tuple) or getattr(row, "ndim", 0) == 1
    return is_sequence and len(row) > 0 and all(isinstance(part, str) for part in row)


def prepare_features(values: Any) -> Any:
    """Reads the paths of image files as those images, and joins each row of several strings into one text."""
    kind = getattr(getattr(values, "dtype", None), "kind", "")
    if not (isinstance(values, list | tuple) or kind in ("O", "U")) or hasattr(values, "columns"):
        return values
    cells = list(values)
    if cells and all(_is_text_row(row) for row in cells):
        return [" ".join(row) for row in cells]
    if not is_text_list(cells) or not all(str(cell).lower().endswith(_IMAGE_SUFFIXES) for cell in cells):
        return values
    try:
        sizes = [os.path.getsize(cell) for cell in cells]
    except OSError as error:
        raise _core.InputError(f"x holds paths of images, but one cannot be read: {error}") from None
    return _core.Array.from_images("x", sizes, lambda row: Path(cells[row]).read_bytes())


def make_array(key: str, values: Any) -> _core.Array:
    """Borrows the memory of `values` if that is in C or Fortran order."""
    if is_instance(values, "polars", "Series"):
        values = _convert_polars_series(key, values)
    elif is_instance(values, "datasets.arrow_dataset", "Column"):
        values = values[:]
    if isinstance(values, _core.Array):
        return values
    if isinstance(values, EncodedText):
        return _core.Array(key, values.values, np.ascontiguousarray(values.codes, np.int32))
    values = detach_tensor(values)
    if is_instance(values, "numpy.ma", "MaskedArray") and np.ma.is_masked(values):
        values = np.where(values.mask, np.nan if values.dtype.kind in "biuf" else None, values.data)
    # Bytes are pixels, and only a dense array's are scaled as such.
    if hasattr(values, "tocsr") and values.ndim == 2 and values.dtype != np.uint8:
        return _make_sparse_array(key, values.tocsr())
    array = _convert_to_numpy(values)
    if array.size == 0 and len(array) > 0:
        return _core.Array.from_unsupported(key, len(array), "has no values in its rows")
    if array.dtype.kind == "M":
        array = np.where(np.isnat(array), np.array(None), np.datetime_as_string(array))
    if array.dtype.kind == "O":
        return _convert_objects(key, array)
    is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous
    flat = np.ascontiguousarray(array.T if is_fortran else array).reshape(-1)
    return _core.Array(key, flat.view(np.uint8), array.dtype.str, array.shape, is_fortran)


def _convert_to_numpy(values: Any) -> NDArray[Any]:
    if not isinstance(values, list | tuple):
        return np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    examples = {type(cell): cell for cell in values}.values()
    # NumPy would turn a missing value among texts into the text "nan", and images into their stored values.
    if any(isinstance(cell, str) or is_image(cell) for cell in examples):
        return make_object_array(values)
    try:
        return np.asarray(values)
    except ValueError:
        return make_object_array(values)


def _convert_images(key: str, images: list[Any]) -> _core.Array:
    """Images are read as files, except where those would decode to the same array: that is several times faster."""
    formats = {(getattr(image, "mode", None), getattr(image, "size", None)) for image in images}
    mode, size = next(iter(formats))
    if len(formats) == 1 and mode in ("L", "RGB") and size and all(side in _PRESERVED_IMAGE_SIZES for side in size):
        pixels = np.frombuffer(b"".join(image.tobytes() for image in images), np.uint8)
        return make_array(key, pixels.reshape(len(images), size[1], size[0], *[3] * (mode == "RGB")))
    sizes = list(map(estimate_image_bytes, images))
    return _core.Array.from_images(key, sizes, lambda row: encode_image(images[row]))


def _convert_objects(key: str, array: NDArray[Any]) -> _core.Array:
    if array.ndim == 1:
        cells = array.tolist()
        examples = dict(zip(map(type, cells), cells, strict=True)).values()
        if any(map(is_image, examples)):
            return _convert_images(key, cells)
        if any(isinstance(cell, dict) for cell in examples):
            return _core.Array.from_unsupported(key, len(cells), "has a dictionary in each row")
        if any(hasattr(cell, "__len__") and not isinstance(cell, str | bytes) for cell in examples):
            return make_array(key, _convert_list_cells(key, cells))
    if array.shape[1:] in ((), (1,)) and (text := _encode_text(array.ravel().tolist())):
        return make_array(key, text)
    try:
        numbers = np.array([np.nan if _is_missing(cell) else cell for cell in array.flat], dtype=np.float64)
        numbers = numbers.reshape((*array.shape, -1))
    except (TypeError, ValueError) as error:
        raise _core.InputError(f"{key} must hold numbers, or one text a row: {error}") from None
    return make_array(key, numbers[..., 0] if numbers.shape[-1] == 1 else numbers)


def _convert_list_cells(key: str, cells: list[Any]) -> Any:
    """Numbers of one length are vectors, with NaN for a missing one. Other lists are tags, joined as in a CSV cell."""
    rows = [None if _is_missing(cell) else np.asarray(list(cell) if isinstance(cell, set) else cell) for cell in cells]
    for index, row in enumerate(rows):
        if row is not None and row.dtype.kind == "O" and all(x is None or isinstance(x, float | int) for x in row.flat):
            rows[index] = row.astype(np.float64)
    present = [row for row in rows if row is not None]
    if all(row.dtype.kind in "biuf" and row.shape == present[0].shape for row in present):
        return np.stack([np.full(present[0].shape, np.nan) if row is None else row for row in rows])
    if any(row.dtype.kind == "f" and row.size > 0 for row in present):
        raise _core.InputError(f"{key} has vectors of different lengths. Give them one length.")
    return [None if row is None else "|".join(map(str, row.flat)) for row in rows]


def _convert_polars_series(key: str, series: Any) -> Any:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        texts = series.cast(polars.String)
        values = texts.drop_nulls().unique(maintain_order=True)
        codes = texts.cast(polars.Enum(values)).to_physical().cast(polars.Int32).fill_null(len(values))
        return EncodedText([*values.to_list(), None], codes.to_numpy())
    if dtype in (polars.Struct, polars.Binary):
        return _core.Array.from_unsupported(key, len(series), f"has the Polars type {dtype.base_type()}")
    if dtype == polars.List and dtype.inner.is_numeric():
        lengths = series.list.len()
        if lengths.min() == lengths.max() and lengths.max():
            series, dtype = series.list.to_array(lengths.max()), polars.Array
    if dtype == polars.Array:
        array = series.to_numpy()
        return array if array.dtype.kind in "biuf" else make_object_array(series.to_list())
    if dtype == polars.List:
        return make_object_array(series.to_list())
    needs_float = dtype in (polars.Decimal, polars.Null) or (series.has_nulls() and dtype.is_integer())
    return (series.cast(polars.Float64) if needs_float else series).to_numpy()


def _make_sparse_array(key: str, matrix: Any) -> _core.Array:
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    row_count, column_count = matrix.shape
    parts = (make_array(key, part) for part in (matrix.data, matrix.indices, matrix.indptr))
    return _core.Array(key, row_count, column_count, *parts)


def _encode_text(cells: list[Any]) -> EncodedText | None:
    """None unless one of the cells is text."""
    try:
        indices = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        return None
    if not any(map(_is_text, indices)):
        return None
    codes = np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells))
    return EncodedText([None if _is_missing(cell) else str(cell) for cell in indices], codes)


def _is_text(cell: Any) -> bool:
    return isinstance(cell, str) or not (_is_missing(cell) or hasattr(cell, "__float__") or hasattr(cell, "__len__"))


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell)
