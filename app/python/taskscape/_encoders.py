"""Functions as encoders, and the result of `embed`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import detach_tensor, is_instance, make_array

#: Takes a list of texts; an array of images, batch × height × width × channels; or an array of rows. Returns an array
#: or a tensor with one row of features for each.
EncoderFunction: TypeAlias = Callable[[Any], Any]


class Embedding(NamedTuple):
    """An encoder's features of every row, in the input's order. As a tuple, it is a task."""

    x: NDArray[np.float32]
    #: The labels as the input has them; None if it has none.
    y: NDArray[Any] | None


def to_numpy(array: _core.NumpyArray) -> NDArray[Any]:
    """Shares the array's memory."""
    return np.frombuffer(cast(bytes, array), array.dtype).reshape(array.shape)


def set_encoder_function(options: _core.Options, function: EncoderFunction) -> None:
    title = f"the function {getattr(function, '__name__', type(function).__name__)}"

    # Calling a model of Sentence Transformers runs its network on token ids.
    encode = (
        cast(Any, function).encode
        if is_instance(function, "sentence_transformers", "SentenceTransformer")
        else function
    )

    def encode_batch(inputs: list[str] | _core.NumpyArray) -> _core.Array:
        returned = encode(inputs if isinstance(inputs, list) else to_numpy(inputs))
        try:
            features = np.asarray(detach_tensor(returned), np.float32)
        except (TypeError, ValueError):
            features = np.empty((), np.float32)
        if features.ndim == 0:
            raise _core.InputError(f"{title} must return an array of numbers, not {type(returned).__name__}.")
        return make_array(f"The result of {title}", features)

    options.set_encoder(title, encode_batch)
