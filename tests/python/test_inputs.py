"""Datasets, iterables, Hugging Face datasets and Polars frames."""

import datetime
import itertools
import subprocess
import sys
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import PIL.Image
import polars as pl
import pyarrow as pa
import pytest
import taskscape
from taskscape import _items


class MapDataset:
    """Unlike a sequence, it never raises IndexError."""

    def __init__(self, length, get_item):
        self.length, self.get_item, self.read_count = length, get_item, 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        self.read_count += 1
        return self.get_item(index % self.length)


def iterate_batches(x, y, size=32):
    return ((x[first : first + size], y[first : first + size]) for first in range(0, len(x), size))


def iterate_with_one_buffer(x, y):
    buffer = np.empty_like(x[:30])
    for buffer[:], labels in iterate_batches(x, y, 30):
        yield buffer, labels


def make_class_dataset(name, values, y, feature):
    features = datasets.Features({name: feature, "kind": datasets.ClassLabel(names=["0", "1", "2"])})
    return datasets.Dataset.from_dict({name: values, "kind": y}, features)


def compute_squared(first, second, **options):
    return taskscape.compare({"a": first, "b": second}, "otdd", **options).otdd_squared[0, 1]


ARRAY_FORMS = {
    "map of tuples": lambda x, y: MapDataset(len(x), lambda k: (x[k], y[k])),
    "map of lists": lambda x, y: MapDataset(len(x), lambda k: (x[k].tolist(), str(y[k]))),
    "map of dictionaries": lambda x, y: MapDataset(len(x), lambda k: {"input": x[k], "label": int(y[k])}),
    "map of one-hot labels": lambda x, y: MapDataset(len(x), lambda k: (x[k], np.eye(3)[y[k]])),
    "batches": iterate_batches,
    "batches of one row": lambda x, y: iterate_batches(x, y, 1),
    "batches in one buffer": iterate_with_one_buffer,
    "batches with an empty one": lambda x, y: iter([(x[:0], y[:0]), (x, y)]),
    "list of two batches": lambda x, y: [list(batch) for batch in iterate_batches(x, y, 45)],
    "dictionary batches": lambda x, y: ({"x": rows, "y": list(labels)} for rows, labels in iterate_batches(x, y)),
    "samples": lambda x, y: zip(x, y, strict=True),
    "list of samples": lambda x, y: list(zip(x, y, strict=True)),
}


@pytest.mark.parametrize("samples", [None, 40])
@pytest.mark.parametrize("form", ARRAY_FORMS)
def test_items_give_the_same_number_as_arrays(tasks, form, samples):
    first, second = (ARRAY_FORMS[form](*tasks[name]) for name in "ab")
    assert compute_squared(first, second, samples=samples) == compute_squared(tasks["a"], tasks["b"], samples=samples)


VECTOR_FORMS = {
    "hugging face": lambda x, y: make_class_dataset("v", x, y, datasets.List(datasets.Value("float64"))),
    "hugging face columns": lambda x, y: ((data := datasets.Dataset.from_dict({"v": x, "y": y}))["v"], data["y"]),
    "hugging face stream": lambda x, y: VECTOR_FORMS["hugging face"](x, y).to_iterable_dataset(),
    "hugging face transform": lambda x, y: VECTOR_FORMS["hugging face"](x / 2, y).with_transform(
        lambda batch: {"v": 2 * np.array(batch["v"]), "kind": batch["kind"]}
    ),
    "hugging face selection": lambda x, y: VECTOR_FORMS["hugging face"](x[::-1], y[::-1]).select(range(89, -1, -1)),
    "polars array": lambda x, y: pl.DataFrame({"v": x, "label": y}),
    "polars list": lambda x, y: pl.DataFrame({"v": x.tolist(), "label": y}),
    "polars series": lambda x, y: (pl.Series(x.tolist()), pl.Series(y).cast(pl.String).cast(pl.Categorical)),
}


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_vector_column_gives_the_same_number_as_an_array(tasks, form):
    first, second = (VECTOR_FORMS[form](*tasks[name]) for name in "ab")
    assert compute_squared(first, second, samples=40) == compute_squared(tasks["a"], tasks["b"], samples=40)


@pytest.mark.parametrize("form", ["hugging face", "polars list"])
def test_vector_column_is_compared_with_an_array(tasks, form):
    assert compute_squared(VECTOR_FORMS[form](*tasks["a"]), tasks["b"]) == compute_squared(tasks["a"], tasks["b"])


def make_records(x, y):
    return [
        {
            "size": None if k == 3 else float(row[0]),
            "count": None if k == 4 else round(10 * row[1]),
            "flag": None if k == 5 else bool(row[2] > 1),
            "colour": None if k == 6 else ["red", "green"][int(row[3] > 1)],
            "day": datetime.date(2020, 1, 1) + datetime.timedelta(k),
            "label": ["cat", "dog", "emu"][label],
        }
        for k, (row, label) in enumerate(zip(x, y, strict=True))
    ]


TABLE_FORMS = {
    "polars": pl.DataFrame,
    "polars lazy": lambda records: pl.LazyFrame(records).with_columns(
        pl.col("colour").cast(pl.Categorical), pl.col("label").cast(pl.Enum(["unused", "emu", "dog", "cat"]))
    ),
    "polars batches": lambda records: pl.DataFrame(records).iter_slices(40),
    "pandas batches": lambda records: (pd.DataFrame(records[first : first + 40]) for first in (0, 40, 80)),
    "arrow": pa.Table.from_pylist,
    "arrow batches": lambda records: pa.Table.from_pylist(records).to_batches(35),
    "hugging face": datasets.Dataset.from_list,
    "hugging face classes": lambda records: datasets.Dataset.from_list(records).class_encode_column("label"),
    "hugging face stream": lambda records: datasets.Dataset.from_list(records).to_iterable_dataset(),
    "map of dictionaries": lambda records: MapDataset(len(records), records.__getitem__),
    "list of dictionaries": list,
}


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_table_with_nulls_gives_the_same_result_as_pandas(tasks, form):
    def compare_tables(make_table):
        return taskscape.compare({name: make_table(make_records(*task)) for name, task in tasks.items()}, "otdd")

    result, expected = compare_tables(TABLE_FORMS[form]), compare_tables(pd.DataFrame)
    np.testing.assert_array_equal(result.otdd_squared, expected.otdd_squared)
    assert (result.label_names, result.notes) == (expected.label_names, expected.notes)


@pytest.mark.parametrize("make_table", [pl.DataFrame, datasets.Dataset.from_dict])
def test_list_columns_with_nulls_and_structs(tasks, make_table):
    x, y = tasks["a"]
    vectors = [None, [None, *x[1, 1:].tolist()], *x[2:].tolist()]
    tags = [[["cat", "dog"], ["dog", "cat"], ["emu"]][label] for label in y]
    columns = {"vector": vectors, "meta": [{"a": 1}] * 90, "empty": [[]] * 90, "labels": tags}
    (read,) = taskscape.inspect({"a": make_table(columns)})["inputs"]
    assert read["roles"] == {"vector": "vector", "meta": "ignored", "empty": "ignored", "labels": "label"}
    assert (read["label_kind"], read["class_names"]) == ("multi-label", ["cat", "dog", "emu"])
    with_nulls = make_table({"vector": vectors, "label": y.tolist()})
    assert compute_squared(with_nulls, make_table({"vector": x[2:].tolist(), "label": y[2:]}), missing="drop") == 0


def make_images(seed, shape=(9, 8, 3)):
    return np.random.default_rng(seed).integers(0, 256, (30, *shape), np.uint8), np.arange(30) % 3


def save_images(images):
    for index, image in enumerate(images):
        image.save(path := Path(f"{id(images)}-{index}.png").absolute())
        yield str(path)


IMAGE_FORMS = {
    "list": lambda images, y: (images, y),
    "map": lambda images, y: MapDataset(len(y), lambda k: (images[k], y[k])),
    "map with alpha": lambda images, y: MapDataset(
        len(y), lambda k: {"image": images[k].convert(images[k].mode + "A"), "label": y[k]}
    ),
    "batches": iterate_batches,
    "hugging face": lambda images, y: make_class_dataset("image", images, y, datasets.Image()),
    "hugging face paths": lambda images, y: make_class_dataset("image", list(save_images(images)), y, datasets.Image()),
}


@pytest.mark.parametrize("shape", [(9, 8), (9, 8, 3)])
@pytest.mark.parametrize("form", IMAGE_FORMS)
def test_pil_images_give_the_same_number_as_an_array(form, shape):
    (x, y), other = make_images(0, shape), make_images(1, shape)
    task = IMAGE_FORMS[form](list(map(PIL.Image.fromarray, x)), y)
    assert compute_squared(task, other) == compute_squared((x, y), other)


def test_images_of_mixed_sizes_give_the_same_number_as_their_files(monkeypatch):
    x, y = make_images(0, (20, 20, 3))
    images = [PIL.Image.fromarray(image[: 10 + k % 7, : 20 - k % 5]) for k, image in enumerate(x)]
    for index, (image, label) in enumerate(zip(images, y, strict=True)):
        Path(f"files/{label}").mkdir(parents=True, exist_ok=True)
        image.save(f"files/{label}/{index:02}.png")
    assert compute_squared(IMAGE_FORMS["map"](images, y), "files") == 0
    expected = compute_squared((images, y), make_images(1), samples=12)
    monkeypatch.setattr(_items, "MAX_EAGER_IMAGE_BYTES", 0)
    assert compute_squared(IMAGE_FORMS["map"](images, y), make_images(1), samples=12) == expected


def test_dataset_dict_gives_the_requested_split(tasks):
    a, b = (VECTOR_FORMS["hugging face"](*tasks[name]) for name in "ab")
    splits = datasets.DatasetDict({"validation": b, "train": a})
    assert compute_squared(splits, a) == compute_squared(splits, datasets.DatasetDict({"train": a})) == 0
    assert compute_squared(splits, b, split="val") == compute_squared(datasets.DatasetDict({"test": b}), b) == 0
    assert taskscape.compare(splits).tasks == ["validation", "train"]
    with pytest.raises(taskscape.InputError, match=r'no split "train"\. Choose one of x, y with split='):
        compute_squared(datasets.DatasetDict({"x": a, "y": b}), a)


def test_class_label_of_minus_one_is_missing(tasks):
    x, y = tasks["a"]
    result = taskscape.compare({"a": VECTOR_FORMS["hugging face"](x, np.r_[-1, y[1:]])})
    assert result.notes == ["a: Left out 1 row with no label."]


@pytest.fixture(scope="module")
def large_task():
    """Past the size at which only the sampled rows of an array are read."""
    y = np.random.default_rng(0).choice(3, 8200, p=[0.6, 0.3, 0.1])
    return np.random.default_rng(1).random((8200, 2048), np.float32) + y[:, None].astype(np.float32), y


@pytest.mark.parametrize(("offset", "max_read_count"), [(0, 1200), (1, 9400), (None, 9400)])
def test_large_dataset_loads_only_the_sampled_rows(large_task, offset, max_read_count):
    x, y = large_task
    dataset = MapDataset(len(x), lambda k: (x[k], y[k]))
    if offset is not None:
        dataset.targets = (y + offset).tolist()
    other = (x[:50] + 1, y[:50])
    assert compute_squared(dataset, other, samples=60) == compute_squared((x, y), other, samples=60)
    assert dataset.read_count < max_read_count


def test_large_dataset_is_not_held_in_memory():
    script = """
import resource, numpy as np, taskscape
class Dataset:
    def __len__(self): return 40_000
    def __getitem__(self, k): return np.full(4096, k % 7, np.float32), k % 4
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
taskscape.otdd(Dataset(), Dataset(), samples=40)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / (40_000 * 4096 * 4))
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.25


def test_error_in_a_deferred_row_reaches_the_caller(large_task):
    x, y = large_task
    dataset = MapDataset(len(x), lambda k: (x[k] if dataset.read_count < 500 else {}["unreadable"], y[k]))
    dataset.targets = y
    with pytest.raises(KeyError, match="unreadable"):
        compute_squared(dataset, (x[:50], y[:50]), samples=60)


def test_endless_iterable_is_rejected_or_truncated(tasks):
    x, y = tasks["a"]
    with pytest.raises(taskscape.InputError, match=r'1,000,800 rows .* may be endless\. Pass sampling="first"'):
        compute_squared(itertools.repeat((np.tile(x, (10, 1)), np.tile(y, 10))), (x, y))
    assert compute_squared(itertools.repeat((x, y)), (x, y), sampling="first", samples=50) == 0


def test_slow_iterable_shows_progress(tasks, monkeypatch, capsys):
    monkeypatch.setattr("time.monotonic", itertools.count(step=10).__next__)
    compute_squared(iterate_batches(*tasks["a"]), tasks["b"])
    assert "Reading a: 64 rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make_task", "message"),
    [
        (lambda x, y: iter([]), "yields no rows"),
        (lambda x, y: MapDataset(0, None), "length is 0"),
        (lambda x, y: iter([(x, y[1:])]), "batch 0 of a, x has 90 rows, y has 89 rows"),
        (lambda x, y: iter([(x, y), (x[:, :2], y)]), r"shape \(4,\) and of shape \(2,\)"),
        (lambda x, y: iter([(x, y), {"z": x}]), "Item 1 of a has the fields z"),
        (lambda x, y: MapDataset(9, lambda k: (x[k], y[k], k)), "3 parts"),
        (lambda x, y: MapDataset(9, lambda k: (x[: k + 1], y[k])), "Resize or pad"),
        (lambda x, y: (x, x[:, :0]), "y .* has no values in its rows"),
        (lambda x, y: 3, "has the type int"),
    ],
)
def test_bad_items_are_an_input_error(tasks, make_task, message):
    with pytest.raises(taskscape.InputError, match=message):
        compute_squared(make_task(*tasks["a"]), tasks["b"])


def test_list_of_paths_is_named_by_its_files(tasks, tmp_path):
    paths = [tmp_path / f"{name}.npz" for name in tasks]
    for path, (x, y) in zip(paths, tasks.values(), strict=True):
        np.savez(path, x=x, y=y)
    result = taskscape.compare(paths, ["otdd"], target="c")
    assert list(result.tasks) == ["a", "b", "c"]
    np.testing.assert_allclose(result.otdd_squared, taskscape.compare(tasks, ["otdd"], target="c").otdd_squared)
    with pytest.raises(TypeError, match="list of paths"):
        taskscape.compare(list(tasks["a"]))


def test_no_optional_library_is_imported():
    script = """
import sys, numpy as np, taskscape
def list_imported():
    return {"PIL", "datasets", "matplotlib", "pandas", "polars", "pyarrow", "scipy", "torch"} & sys.modules.keys()
x, y = np.arange(60.0).reshape(30, 2), np.arange(30) % 2
repr(taskscape.shift(iter([(x, y)]), (x + 1, y)))
assert not list_imported(), list_imported()
sys.modules["pandas"] = sys.modules["pyarrow"] = None
import polars
frame = polars.DataFrame({"v": x.tolist(), "colour": ["red", None] * 15, "label": y})
assert taskscape.explain(frame, frame.lazy()).otdd == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
