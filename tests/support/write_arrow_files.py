"""Writes the inputs of tst_parquet into the directory that the argument names."""

import datetime as dt
import decimal
import gzip
import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def write_table(name, columns, features=None, **options):
    """As Parquet, or as an Arrow stream if the name ends in .arrow. `features` is Hugging Face's description."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    if path.suffix == ".parquet":
        pq.write_table(table, path, **options)
        return
    with (pa.ipc.new_stream if path.suffix == ".arrow" else pa.ipc.new_file)(name, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


def write_types():
    image = b"P5\n8 8\n255\n" + bytes(range(100, 164))
    columns = {
        "int": pa.array([-1, None, 300], pa.int16()),
        "byte": pa.array([0, 7, 255], pa.uint8()),
        "half": pa.array(np.array([0.5, 1, 2], np.float16)),
        "decimal": [decimal.Decimal("1.25"), None, decimal.Decimal("-3.50")],
        "bool": [True, None, False],
        "large": [2**62 + 1, None, 2**62 + 2],
        "unsigned": pa.array([2**64 - 1, 1, 2], pa.uint64()),
        "null": [None, None, None],
        "text": ["b", None, "é"],
        "view": pa.array(["longer than twelve bytes", "", "b"], pa.string_view()),
        "category": pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.int8()), ["a", "unused", "c"]),
        "timestamp": pa.array([1500, None, 86_400_000], pa.timestamp("ms", "UTC")),
        "date": [dt.date(1970, 1, 2), dt.date(1969, 12, 31), None],
        "time": [dt.time(0, 1), None, dt.time(1)],
        "duration": [dt.timedelta(minutes=2), None, dt.timedelta(0)],
        "point": [{"x": 1, "tag": {"name": "p"}}, None, {"x": 3, "tag": None}],
        "vector": pa.array([[1, 2], None, [5, None]], pa.list_(pa.float32())),
        "fixed": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int32(), 2)),
        "ragged": [[1.5], [1.5, 2.5], [1.5]],
        "tags": [["b", "a|c"], [], None],
        "codes": [[3], [10, 3], []],
        "objects": [[{"kind": "cat"}, {"kind": "dog"}], [], [{"kind": "cat"}]],
        "map": pa.array([[("a", 1)], [], []], pa.map_(pa.string(), pa.int8())),
        "audio": [{"bytes": b"RIFF", "path": None}] * 3,
        "image": pa.array(
            [{"bytes": image, "path": f"{row}.pgm"} for row in range(3)],
            pa.struct({"bytes": pa.binary_view(), "path": pa.string_view()}),
        ),
        "grid": [[[1, 2], [3, 4]], None, [[5, 6], [7, 8]]],
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(18, dtype=np.float32).reshape(3, 2, 3)),
    }
    for name in ("types.parquet", "types.arrow", "types.feather"):
        write_table(name, columns)
    views = pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], pa.uint32()), pa.array(["a", "b"], pa.string_view()))
    write_table("dictionaries.feather", {"views": views, "numbers": pa.array([5, 9, 5]).dictionary_encode()})


def write_pandas_files():
    frame = pd.DataFrame({"patient": [7, 9, 8], "x": [0.5, 1.5, 2.5], "site": ["a/b", "train station", None]})
    frame.set_index("patient").to_parquet("indexed.parquet")
    frame.assign(year=[2021, 2020, 2020]).to_parquet("hive", partition_cols=["year", "site"])
    shutil.make_archive("hive", "zip", "hive")
    with tarfile.open("hive.tar.gz", "w:gz") as archive:
        archive.add("hive")
    Path("indexed.parquet.gz").write_bytes(gzip.compress(Path("indexed.parquet").read_bytes()))
    Path("truncated.parquet").write_bytes(Path("indexed.parquet").read_bytes()[:-20])
    frame.iloc[:0].to_parquet("empty.parquet")


def write_hugging_face_files():
    label = {"_type": "ClassLabel", "names": ["dog", "cat", "emu"]}
    write_table(
        "classes.parquet",
        {"kind": [1, -1, 0], "tags": [[0, 1], [1, 2], [2, 0]], "objects": [{"kind": [2]}, {"kind": []}, None]},
        {
            "kind": label,
            "tags": {"_type": "Sequence", "feature": label},
            "objects": {"_type": "Sequence", "feature": {"kind": label}},
        },
    )
    write_table("one_class.parquet", {"x": [5], "kind": [2]}, {"kind": label})
    for value, name in enumerate(["en/train", "en/test", "fr/train", "fr/unsupervised"]):
        write_table(f"configs/{name}-00000-of-00001.parquet", {"x": [value]})
    for value, split in enumerate(["train", "validation"]):
        write_table(f"saved/{split}/data-00000-of-00001.arrow", {"x": [value]})
        write_table(f"saved/{split}/cache-305cce53dc3225fa.arrow", {"indices": [0]})
        state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
        Path(f"saved/{split}/state.json").write_text(json.dumps(state))
    Path("saved/dataset_dict.json").write_text('{"splits": ["train", "validation"]}')


def write_shards():
    write_table("shards/part-2.parquet", {"a": [1], "b": ["x"], "c": [1], "d": [[1.0]]})
    write_table("shards/part-10.parquet", {"d": [1], "c": [2.5], "extra": [4], "b": ["y"], "a": [2]})
    for shard in range(300):
        write_table(f"many/part-{shard}.parquet", {"x": [shard]})
    rows = np.arange(100_000)
    columns = {
        "x": rows / 2,
        "id": [f"row {row}" for row in rows],
        "group": [f"group {row // 7000}" for row in rows],
        "vector": pa.FixedSizeListArray.from_arrays(np.arange(300_000.0), 3).cast(pa.list_(pa.float64())),
    }
    write_table("row_groups.parquet", columns, row_group_size=30_000, dictionary_pagesize_limit=10_000)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    write_types()
    write_pandas_files()
    write_hugging_face_files()
    write_shards()
