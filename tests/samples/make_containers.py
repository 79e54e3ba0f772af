"""Writes the same small matrix in each encoding that NumPy, SciPy, PyTorch, joblib, AnnData and MATLAB can give it.

make_samples.py calls these. tst_containers expects every array in the files of `encodings` to equal that matrix.
"""

import pickle
from pathlib import Path

import anndata
import h5py
import joblib
import ml_dtypes
import numpy as np
import pandas as pd
import safetensors.torch
import scipy.io
import scipy.sparse
import torch
from torch.utils.data import ConcatDataset, Subset, TensorDataset
from torchvision import tv_tensors

ROWS = np.arange(12)
# Integers below 7 are exact in every type, and one value in seven is zero.
X = ((ROWS[:, None] * 5 + np.arange(6) * 3) % 7).astype(np.float32)
CUBE = X.reshape(12, 2, 3)
Y = ROWS % 3
FLOAT8_TYPES = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]


class LabelledDataset(torch.utils.data.Dataset):
    """Holds its rows as torchvision's CIFAR does, beside class names that outnumber them."""

    def __init__(self, rows: np.ndarray) -> None:
        self.data = X[rows]
        self.targets = Y[rows].tolist()
        self.classes = [f"class{index}" for index in range(20)]

    def __len__(self) -> int:
        return len(self.targets)


def write_numpy_encodings(directory: Path) -> None:
    transposed = np.ascontiguousarray(CUBE.transpose(1, 0, 2)).transpose(1, 0, 2)
    rotated = np.ascontiguousarray(CUBE.transpose(2, 0, 1)).transpose(1, 2, 0)
    arrays = {
        "transposed": transposed,
        "rotated": rotated,
        "fortran": np.asfortranarray(CUBE),
        "big_endian": X.astype(">i2"),
        "objects": X.astype(object),
    }
    extended = {"bfloat16": X.astype(ml_dtypes.bfloat16), "unmasked": np.ma.masked_array(X)}
    (directory / "protocol5.pkl").write_bytes(pickle.dumps(arrays | extended, 5))
    joblib.dump(arrays | {"csr": scipy.sparse.csr_array(X)}, directory / "joblib.pkl")
    for codec in ("zlib", "gzip", "bz2", "xz", "lzma", "lz4"):
        joblib.dump({"first": X, "second": X.astype("u1")}, directory / f"joblib_{codec}.pkl", compress=(codec, 3))


def write_scipy_encodings(directory: Path) -> None:
    coo = scipy.sparse.coo_array(X)
    halves = np.tile(coo.data / 2, 2), (np.tile(coo.row, 2), np.tile(coo.col, 2))
    csr = coo.tocsr()
    saved = {name: coo.asformat(name) for name in ("coo", "csr", "csc", "dia")} | {
        "bsr": scipy.sparse.bsr_array(X, blocksize=(4, 3)),
        "cube": scipy.sparse.coo_array(CUBE),
        "coo_duplicates": scipy.sparse.coo_matrix(halves, X.shape),
        "csr_duplicates": scipy.sparse.csr_matrix(
            (np.repeat(csr.data / 2, 2), np.repeat(csr.indices, 2), 2 * csr.indptr), X.shape
        ),
    }
    for name, matrix in saved.items():
        scipy.sparse.save_npz(directory / f"{name}.npz", matrix)
    for protocol in (0, 4):
        pickled = saved | {"lil": coo.tolil(), "dok": coo.todok()}
        (directory / f"scipy_protocol{protocol}.pkl").write_bytes(pickle.dumps(pickled, protocol))
    parts = {
        prefix + name: getattr(matrix, name)
        for prefix, matrix in {"rows_": csr, "columns.": coo.tocsc()}.items()
        for name in ("data", "indices", "indptr", "shape")
    }
    np.savez_compressed(directory / "prefixed.npz", **parts)
    with h5py.File(directory / "sparse_groups.h5", "w") as file:
        for key, values in parts.items():
            file[key.replace(".", "/")] = values


def write_torch_encodings(directory: Path) -> None:
    x, cube = torch.tensor(X), torch.tensor(CUBE)
    dense = {str(dtype): x.to(dtype) for dtype in (torch.uint16, torch.uint32, torch.uint64, torch.float8_e4m3fn)}
    parameter = torch.nn.Parameter(x)
    parameter.note = "state"
    wrapped = {
        "strided_float8": x.T.contiguous().to(torch.float8_e5m2).T,
        "image": tv_tensors.Image(cube),
        "parameter": parameter,
        "per_tensor": torch.quantize_per_tensor(x, 0.5, 3, torch.quint8),
        "per_row": torch.quantize_per_channel(x, torch.tensor(0.5 ** (ROWS % 3)), torch.tensor(ROWS), 0, torch.qint8),
        "per_channel": torch.quantize_per_channel(cube, torch.tensor([1, 0.25]), torch.tensor([2, 5]), 1, torch.qint8),
    }
    torch.save(dense | wrapped, directory / "dense.pt")
    # Every batch must have the same number of entries, so these store their zeros too.
    batched = (cube + 1).to_sparse_csr()
    batched.values().sub_(1)
    sparse = {
        "coo": x.to_sparse(),
        "coo_cube": cube.to_sparse(),
        "coo_hybrid": cube.to_sparse(2),
        "csr": x.to_sparse_csr(),
        "csc": x.to_sparse_csc(),
        "bsr": x.to_sparse_bsr((4, 3)),
        "bsc": x.to_sparse_bsc((3, 2)),
        "csr_hybrid": cube.to_sparse_csr(dense_dim=1),
        "csr_batched": batched,
    }
    torch.save(sparse, directory / "sparse.pt")
    torch.save(dense | {"coo": x.to_sparse()}, directory / "legacy.pt", _use_new_zipfile_serialization=False)
    (directory / "tensors.pkl").write_bytes(pickle.dumps({"view": torch.cat([x, x]).T.contiguous().T[12:], "x": x}))


def write_torch_datasets(directory: Path) -> None:
    """Each is the twelve rows in their original order."""
    shuffled = ROWS * 5 % 12
    inverse = np.argsort(shuffled)

    def make_dataset(rows: np.ndarray) -> TensorDataset:
        return TensorDataset(torch.tensor(X[rows]), torch.tensor(Y[rows]))

    padded = make_dataset(np.concatenate([shuffled, [0, 0, 0]]))
    datasets = {
        "subset": Subset(padded, inverse.tolist()),
        "nested": Subset(Subset(padded, range(11, -1, -1)), torch.tensor(-1 - inverse)),
        "concatenated": ConcatDataset([Subset(padded, inverse[:5]), make_dataset(ROWS[5:])]),
        "subset_of_concatenated": Subset(make_dataset(shuffled[:4]) + make_dataset(shuffled[4:]), inverse),
        "custom": Subset(ConcatDataset([LabelledDataset(shuffled[:7]), LabelledDataset(shuffled[7:])]), inverse),
    }
    for name, dataset in datasets.items():
        torch.save(dataset, directory / f"{name}.pt")


def write_float8_tables(directory: Path) -> None:
    """Every bit pattern of each type, and under NAME.expected its library's own conversion."""
    patterns = np.arange(256, dtype=np.uint8)
    tensors = {name: torch.tensor(patterns).view(getattr(torch, name)) for name in FLOAT8_TYPES}
    tensors |= {f"{name}.expected": values.float() for name, values in tensors.items()}
    torch.save(tensors, directory / "float8.pt")
    safetensors.torch.save_file(tensors, directory / "float8.safetensors")
    names = [*FLOAT8_TYPES, "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"]
    arrays = {name: patterns.view(getattr(ml_dtypes, name)) for name in names}
    arrays |= {f"{name}.expected": values.astype(np.float32) for name, values in arrays.items()}
    (directory / "float8.pkl").write_bytes(pickle.dumps(arrays, 4))


def write_missing_values(directory: Path) -> None:
    """Every fourth row has no value."""
    is_missing = ROWS % 4 == 3
    columns = {
        "integers": pd.array(Y, "Int64"),
        "large": pd.array(Y + 2**60, "Int64"),
        "booleans": pd.array(Y > 0, "boolean"),
        "strings": pd.array(np.array(["a", "b", "c"])[Y], "string"),
        "categories": pd.Categorical(pd.array(np.array(["a", "b", "c"])[Y], "string")),
    }
    cells = pd.DataFrame(columns, index=[f"cell{row}" for row in ROWS])
    cells.loc[is_missing] = None
    anndata.settings.allow_write_nullable_strings = True
    anndata.AnnData(X, cells).write_h5ad(directory / "nullable.h5ad", convert_strings_to_categoricals=False)
    arrays = {"masked": np.ma.masked_array(Y, is_missing), "list": np.where(is_missing, np.array(None), Y).tolist()}
    (directory / "missing.pkl").write_bytes(pickle.dumps(arrays, 4))


def write_unreadable_arrays(directory: Path) -> None:
    """In each, `features` cannot be read, and `boxes` must not be used in its stead."""
    readable = {"boxes": X, "labels": Y}
    with h5py.File(directory / "latest.h5", "w", libver="latest") as file:
        file.update(readable)
        file.create_dataset("features", data=X[:, :5], compression="gzip")
    torch.save(readable | {"features": torch.tensor(X).cfloat()}, directory / "complex.pt")
    torch.save(readable | {"features": torch.empty(12, 5, device="meta")}, directory / "meta.pt")
    (directory / "frame.pkl").write_bytes(pickle.dumps(readable | {"features": pd.DataFrame(X)}))
    parts = {f"features_{name}": getattr(scipy.sparse.csr_array(X), name) for name in ("data", "indices", "indptr")}
    np.savez_compressed(directory / "no_shape.npz", **readable, **parts)
    structures = np.array([(row,) for row in X], dtype=[("row", object)])
    scipy.io.savemat(directory / "structures.mat", readable | {"features": structures})
    scipy.io.savemat(directory / "cells.mat", readable | {"features": structures["row"]})


def write_graph(directory: Path) -> None:
    parts = {
        f"{prefix}_{name}": getattr(scipy.sparse.csr_array(matrix), name)
        for prefix, matrix in {"adj": np.eye(12), "attr": X}.items()
        for name in ("data", "indices", "indptr", "shape")
    }
    np.savez_compressed(directory / "graph.npz", labels=Y, **parts)


def write_containers(directory: Path) -> None:
    writers = {
        "encodings": [write_numpy_encodings, write_scipy_encodings, write_torch_encodings],
        "datasets": [write_torch_datasets],
        "float8": [write_float8_tables],
        "graph": [write_graph],
        "missing": [write_missing_values],
        "unreadable": [write_unreadable_arrays],
    }
    for name, functions in writers.items():
        (directory / name).mkdir()
        for write in functions:
            write(directory / name)
