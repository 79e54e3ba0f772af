"""Writes one small generated table, and one set of images, with each library that users save theirs with.

tst_formats reads the files and expects the same values from all. They are committed, so only a change needs this:

    pip install -r tests/samples/requirements.txt && python tests/samples/make_samples.py
"""

import bz2
import gzip
import io
import json
import lzma
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path
from unittest import mock

import anndata
import h5py
import hdf5plugin
import hdf5storage
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import safetensors.torch
import scipy.io
import scipy.sparse
import torch
from make_containers import write_containers
from PIL import Image
from sklearn.datasets import dump_svmlight_file

HERE = Path(__file__).parent
ROWS = np.arange(12)
# Quarters below 8 are exact in every type, down to bfloat16.
X = ((ROWS[:, None] * 7 + np.arange(4) * 5) % 23) / 4
Y = ROWS % 3
NAMES = np.array(["ant", "bée", "cat"])
COLUMNS = ["a", "b", "c", "d"]
# In order of class, as a folder lists them.
IMAGES = ((ROWS[:, None] * 17 + np.arange(6 * 5 * 3) * 11) % 256).astype(np.uint8).reshape(12, 6, 5, 3)
IMAGE_Y = ROWS // 4


def frame() -> pd.DataFrame:
    return pd.DataFrame(X, columns=COLUMNS).assign(kind=NAMES[Y])


def numpy_tables(to: Path) -> None:
    np.savez_compressed(to / "fortran.npz", x=np.asfortranarray(X.astype(">f4")), y=NAMES[Y])
    np.savez(to / "objects.npz", x=X.astype(object), y=NAMES[Y].astype(object))
    np.savez(to / "names.npz", x=X.astype("f2"), y=np.eye(3)[Y], class_names=NAMES)
    np.savez(to / "samples_last.npz", x=X.T, y=Y)
    np.save(to / "dictionary.npy", np.array({"features": X, "labels": Y}))
    np.save(to / "records.npy", frame().astype({"kind": "category"}).assign(kind=Y).to_records(index=False))
    np.save(to / "record_rows.npy", np.array(list(zip(X, Y, strict=True)), dtype=[("x", "f4", 4), ("y", "i2")]))
    scipy.sparse.save_npz(to / "sparse.npz", scipy.sparse.csc_matrix(X))
    np.savetxt(to / "sparse_labels.txt", Y, fmt="%d")


def pickled_tables(to: Path) -> None:
    for protocol in (0, 2, 4, 5):
        (to / f"protocol{protocol}.pkl").write_bytes(pickle.dumps({"data": X, "target": list(Y)}, protocol))
    (to / "lists.pkl.gz").write_bytes(gzip.compress(pickle.dumps((X.tolist(), NAMES[Y].tolist())), mtime=0))
    x, y = torch.tensor(X).float(), torch.tensor(Y)
    torch.save({"embeddings": x.bfloat16(), "labels": y}, to / "dictionary.pt")
    torch.save((x.half(), y), to / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save({"x": torch.cat([x, x], 1).T.contiguous()[4:].T, "y": torch.cat([y, y])[12:]}, to / "views.pt")
    torch.save(torch.utils.data.TensorDataset(x, y), to / "dataset.pt")
    torch.save([(row, int(label)) for row, label in zip(x, y, strict=True)], to / "pairs.pt")
    safetensors.torch.save_file(
        {"x": x.bfloat16(), "y": y}, to / "tensors.safetensors", {"class_names": json.dumps(NAMES.tolist())}
    )


def matlab_tables(to: Path) -> None:
    scipy.io.savemat(to / "v5.mat", {"fts": X, "labels": Y[:, None] + 1.0}, do_compression=True)
    scipy.io.savemat(to / "columns.mat", {"X": X.T, "y": NAMES[Y].astype(object)})
    scipy.io.savemat(
        to / "structure.mat", {"set": {"data": scipy.sparse.csc_matrix(X), "label": np.array(["a", "bb", "c"])[Y]}}
    )
    hdf5storage.savemat(str(to / "v73.mat"), {"X": X, "Y": Y[:, None]}, store_python_metadata=False)


def hdf5_tables(to: Path) -> None:
    filters = {
        "gzip": {"compression": "gzip", "chunks": (5, 3)},
        "shuffled": {"compression": "gzip", "shuffle": True, "chunks": (5, 3)},
        "lzf": {"compression": "lzf"},
        "blosc": dict(hdf5plugin.Blosc()),
    }
    for name, options in filters.items():
        with h5py.File(to / f"{name}.h5", "w") as file:
            file.create_dataset("run/features", data=X, **options)
            file["run/labels"] = NAMES[Y].astype(object)
    with h5py.File(to / "records.h5", "w") as file:
        file["table"] = np.array(list(zip(X, Y, strict=True)), dtype=[("x", "f4", 4), ("y", "i2")])
    # PyTables would set a megabyte aside for the column of text.
    with mock.patch("tables.VLArray._calc_chunkshape", return_value=(1,)):
        frame().to_hdf(to / "pandas.h5", key="frame")
    cells = pd.DataFrame(
        {"cell_type": pd.Categorical(NAMES[Y]), "batch": pd.Categorical(ROWS // 6), "depth": ROWS / 7},
        index=[f"cell{row}" for row in ROWS],
    )
    anndata.AnnData(
        scipy.sparse.csr_matrix(X), cells, pd.DataFrame(index=COLUMNS), obsm={"X_pca": X[:, :2]}
    ).write_h5ad(to / "cells.h5ad")


def text_tables(to: Path) -> None:
    frame().to_csv(to / "indexed.csv")
    frame().to_csv(to / "european.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    frame().to_csv(to / "unicode.txt", sep="\t", index=False, encoding="utf-16")
    with zipfile.ZipFile(to / "zipped.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame().to_csv(index=False))
    np.savetxt(to / "savetxt.txt", np.column_stack([X, Y]), header="a b c d label")
    text = io.BytesIO()
    dump_svmlight_file(X, Y, text, zero_based=False, comment="generated")
    (to / "libsvm.bz2").write_bytes(bz2.compress(text.getvalue()))
    (to / "libsvm.xz").write_bytes(lzma.compress(text.getvalue()))


def arrow_tables(to: Path) -> None:
    frame().astype({"kind": "category", "a": "float32"}).set_index(ROWS * 2).to_parquet(to / "frame.parquet")
    pq.write_table(
        pa.table({"embedding": list(X), "label": Y, "text": [f"t{row}" for row in ROWS]}), to / "vectors.parquet"
    )
    pyarrow.feather.write_feather(frame(), to / "frame.arrow")


def encoded(image: np.ndarray, kind: str) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(image).save(stream, kind, **({"lossless": True} if kind == "WEBP" else {}))
    return stream.getvalue()


def image_sets(to: Path) -> None:
    kinds = ["PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF"]
    with zipfile.ZipFile(to / "kinds.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for row in ROWS:
            kind = kinds[row % len(kinds)]
            archive.writestr(f"set/train/{NAMES[IMAGE_Y[row]]}/{row}.{kind}", encoded(IMAGES[row], kind))
        archive.writestr("set/val/ant/0.png", encoded(IMAGES[0], "PNG"))
        archive.writestr("__MACOSX/set/train/ant/._0.PNG", b"resource fork")
    with tarfile.open(to / "annotated.tar.gz", "w:gz") as archive:
        table = "".join(f"{row}.png,{NAMES[IMAGE_Y[row]]}\n" for row in ROWS[::-1])
        members = {f"images/{row}.png": encoded(IMAGES[row], "PNG") for row in ROWS}
        for name, data in {**members, "labels.csv": f"file_name,breed\n{table}".encode()}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    scipy.io.savemat(to / "samples_last.mat", {"X": IMAGES.transpose(1, 2, 3, 0), "y": IMAGE_Y[:, None]})
    torch.save((torch.tensor(IMAGES).permute(0, 3, 1, 2), torch.tensor(IMAGE_Y)), to / "channels_first.pt")

    metadata = {
        "huggingface": json.dumps({"info": {"features": {"label": {"names": NAMES.tolist(), "_type": "ClassLabel"}}}})
    }
    shards = to / "shards.parquet"
    shards.mkdir()
    for name, rows in {
        "train-00000-of-00002": ROWS[:5],
        "train-00001-of-00002": ROWS[5:],
        "test-00000-of-00001": ROWS[:2],
    }.items():
        images = [{"bytes": encoded(IMAGES[row], "PNG"), "path": None} for row in rows]
        labels = IMAGE_Y[rows] if name.startswith("train") else [-1, -1]
        pq.write_table(pa.table({"img": images, "label": labels}, metadata=metadata), shards / f"{name}.parquet")


def single_images(to: Path) -> None:
    """A smooth picture, upright and as a camera stores it in each of EXIF's eight orientations."""
    y, x = np.mgrid[:16, :24]
    upright = Image.fromarray(np.dstack([10 * x, 15 * y, 5 * (x + y)]).astype(np.uint8))
    upright.save(to / "upright.png")
    upright.convert("CMYK").save(to / "cmyk.jpg", quality=95)
    turn = Image.Transpose
    undone = [
        None,
        turn.FLIP_LEFT_RIGHT,
        turn.ROTATE_180,
        turn.FLIP_TOP_BOTTOM,
        turn.TRANSPOSE,
        turn.ROTATE_90,
        turn.TRANSVERSE,
        turn.ROTATE_270,
    ]
    for code, method in enumerate(undone, 1):
        exif = Image.Exif()
        exif[0x0112] = code
        (upright if method is None else upright.transpose(method)).save(
            to / f"exif{code}.jpg", quality=95, subsampling=0, exif=exif
        )
    grey = upright.convert("L")
    grey.save(to / "grey.png")
    grey.convert("LA").save(to / "grey_alpha.png")
    for ending in ("png", "tif"):
        Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(to / f"grey16.{ending}")


def networks(to: Path) -> None:
    # Compiled from text, so that the file holds no path.
    forward = "def forward(self, x):\n    print('stray')\n    return 2 * x.mean([2, 3])\n"
    module = torch.jit.script(torch.nn.Module())
    module.define(forward)
    module.save(str(to / "means.pt"))


def main() -> None:
    writers = {
        "tables": [numpy_tables, pickled_tables, matlab_tables, hdf5_tables, text_tables, arrow_tables],
        "image_sets": [image_sets],
        "images": [single_images],
        "networks": [networks],
        "containers": [write_containers],
    }
    for name, functions in writers.items():
        shutil.rmtree(HERE / name, ignore_errors=True)
        (HERE / name).mkdir()
        for write in functions:
            write(HERE / name)


if __name__ == "__main__":
    main()
