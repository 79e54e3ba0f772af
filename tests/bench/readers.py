"""Times each reader beside the library that a notebook would use, on generated files of three sizes.

    python tests/bench/readers.py SCRATCH_FOLDER [NAME ...]

Both sides are timed within their process, from a path in the page cache to features and labels in memory.
"""

import pickle
import statistics
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
import pandas as pd
import safetensors.numpy
import scipy.io
import scipy.io.arff
from PIL import Image
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

READER = Path(__file__).parents[2] / "build/bin/taskscape-bench-read"
Array: TypeAlias = np.ndarray[Any, Any]


@dataclass
class Case:
    name: str
    peer: str
    rows: int
    write: Callable[[Path, int], object]
    read: Callable[[Path], object]


def labels(rows: int) -> Array:
    return np.arange(rows) % 10


def floats(rows: int, width: int = 512) -> Array:
    return np.random.default_rng(rows).standard_normal((rows, width), np.float32)


def pixels(rows: int) -> Array:
    random = np.random.default_rng(rows)
    return (random.integers(0, 256, (rows, 784)) * (random.random((rows, 784)) < 0.2)).astype(np.uint8)


def write_npy(path: Path, rows: int) -> None:
    np.save(path, floats(rows))
    np.save(path.with_name(path.stem + "_y.npy"), labels(rows))


def read_npz(path: Path) -> object:
    with np.load(path) as file:
        return np.ascontiguousarray(file["x"]), file["y"]


def write_hdf5(path: Path, x: Array, **options: object) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x, **options)
        file["y"] = labels(len(x))


def read_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return file["x"][:], file["y"][:]


def frame(x: Array) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("f").assign(label=[f"class {label}" for label in labels(len(x))])


def frame_arrays(table: pd.DataFrame) -> object:
    return table.drop(columns="label").to_numpy(), table["label"].factorize()


def write_images(path: Path, rows: int, size: tuple[int, int], ending: str) -> None:
    random = np.random.default_rng(rows)
    for row in range(rows):
        folder = path / str(row % 10)
        folder.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(random.integers(0, 256, (size[1] // 4, size[0] // 4, 3), dtype=np.uint8))
        coarse.resize(size, Image.Resampling.BICUBIC).save(folder / f"{row}.{ending}")


def read_images(path: Path, side: int | None = None) -> object:
    def load(file: Path) -> Array:
        with Image.open(file) as image:
            if side is None:
                return np.asarray(image)
            # Pillow's own short cut for a JPEG, which is the one that Taskscape takes.
            image.draft("RGB", (2 * side, 2 * side))
            return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))

    return np.stack([load(file) for file in sorted(path.glob("*/*"))])


def write_zipped_images(path: Path, rows: int) -> None:
    write_images(path.with_suffix(""), rows, (64, 64), "jpg")
    with zipfile.ZipFile(path, "w") as archive:
        for file in path.with_suffix("").glob("*/*"):
            archive.write(file, f"{file.parent.name}/{file.name}")


def read_zipped_images(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        return np.stack([np.asarray(Image.open(archive.open(name))) for name in archive.namelist()])


def read_libsvm(path: Path) -> object:
    x, y = load_svmlight_file(str(path))
    return x.toarray(), y


def make_mixed_frame(rows: int) -> pd.DataFrame:
    """Floats, integers, a category and a distinct identifier for each row."""
    random = np.random.default_rng(rows)
    return frame(random.standard_normal((rows, 8))).assign(
        visits=random.integers(0, 1000, rows),
        city=[f"city {code}" for code in random.integers(0, 200, rows)],
        user_id=[f"user-{code:09d}" for code in random.permutation(rows)],
    )


def convert_mixed_frame(table: pd.DataFrame) -> object:
    return frame_arrays(table.drop(columns=["user_id", "city"])), table["city"].factorize()


def make_vector_frame(rows: int) -> pd.DataFrame:
    return pd.DataFrame({"embedding": list(floats(rows, 32)), "label": labels(rows)})


def convert_vector_frame(table: pd.DataFrame) -> object:
    return np.array(table["embedding"].tolist()), table["label"].to_numpy()


def write_with_header(path: Path, rows: int, header: str, separator: str) -> None:
    path.write_text(header + frame(floats(rows, 20)).to_csv(sep=separator, header=False, index=False).replace(" ", "_"))


def write_arff(path: Path, rows: int) -> None:
    attributes = "".join(f"@attribute f{column} numeric\n" for column in range(20))
    classes = ",".join(f"class_{label}" for label in range(10))
    write_with_header(path, rows, f"@relation floats\n{attributes}@attribute label {{{classes}}}\n@data\n", ",")


def write_orange(path: Path, rows: int) -> None:
    header = [[*(f"f{column}" for column in range(20)), "label"], [*["c"] * 20, "d"], [*[""] * 20, "class"]]
    write_with_header(path, rows, "".join("\t".join(cells) + "\n" for cells in header), "\t")


CASES = [
    Case("floats.npy", "NumPy", 100_000, write_npy, lambda p: (np.load(p), np.load(p.with_name(p.stem + "_y.npy")))),
    Case("floats.npz", "NumPy", 100_000, lambda p, n: np.savez(p, x=floats(n), y=labels(n)), read_npz),
    Case(
        "fortran.npz", "NumPy", 100_000, lambda p, n: np.savez(p, x=np.asfortranarray(floats(n)), y=labels(n)), read_npz
    ),
    Case("deflated.npz", "NumPy", 60_000, lambda p, n: np.savez_compressed(p, x=pixels(n), y=labels(n)), read_npz),
    Case("floats.h5", "h5py", 100_000, lambda p, n: write_hdf5(p, floats(n)), read_hdf5),
    Case("gzip.h5", "h5py", 60_000, lambda p, n: write_hdf5(p, pixels(n), compression="gzip"), read_hdf5),
    Case(
        "pixels.csv",
        "pandas",
        60_000,
        lambda p, n: frame(pixels(n)).to_csv(p, index=False),
        lambda p: frame_arrays(pd.read_csv(p)),
    ),
    Case(
        "floats.csv",
        "pandas",
        500_000,
        lambda p, n: frame(floats(n, 20)).to_csv(p),
        lambda p: frame_arrays(pd.read_csv(p, index_col=0)),
    ),
    Case(
        "floats.parquet",
        "pandas",
        500_000,
        lambda p, n: frame(floats(n, 20)).to_parquet(p),
        lambda p: frame_arrays(pd.read_parquet(p)),
    ),
    Case(
        "mixed.parquet",
        "pandas",
        500_000,
        lambda p, n: make_mixed_frame(n).to_parquet(p),
        lambda p: convert_mixed_frame(pd.read_parquet(p)),
    ),
    Case(
        "vectors.parquet",
        "pandas",
        500_000,
        lambda p, n: make_vector_frame(n).to_parquet(p),
        lambda p: convert_vector_frame(pd.read_parquet(p)),
    ),
    Case(
        "records.json",
        "pandas",
        200_000,
        lambda p, n: frame(floats(n, 20)).to_json(p, orient="records"),
        lambda p: frame_arrays(pd.read_json(p)),
    ),
    Case(
        "columns.json",
        "pandas",
        200_000,
        lambda p, n: frame(floats(n, 20)).to_json(p),
        lambda p: frame_arrays(pd.read_json(p)),
    ),
    Case(
        "mixed.jsonl",
        "pandas",
        200_000,
        lambda p, n: make_mixed_frame(n).to_json(p, orient="records", lines=True),
        lambda p: convert_mixed_frame(pd.read_json(p, lines=True)),
    ),
    Case(
        "vectors.jsonl",
        "pandas",
        200_000,
        lambda p, n: make_vector_frame(n).to_json(p, orient="records", lines=True),
        lambda p: convert_vector_frame(pd.read_json(p, lines=True)),
    ),
    Case(
        "floats.xlsx",
        "pandas",
        50_000,
        lambda p, n: frame(floats(n, 20)).to_excel(p, index=False),
        lambda p: frame_arrays(pd.read_excel(p)),
    ),
    Case("floats.arff", "SciPy", 200_000, write_arff, scipy.io.arff.loadarff),
    Case(
        "floats.tab", "pandas", 500_000, write_orange, lambda p: frame_arrays(pd.read_csv(p, sep="\t", skiprows=[1, 2]))
    ),
    Case(
        "floats.safetensors",
        "safetensors",
        100_000,
        lambda p, n: safetensors.numpy.save_file({"x": floats(n), "y": labels(n)}, p),
        safetensors.numpy.load_file,
    ),
    Case(
        "floats.pkl",
        "pickle",
        100_000,
        lambda p, n: p.write_bytes(pickle.dumps((floats(n), labels(n)))),
        lambda p: pickle.loads(p.read_bytes()),
    ),
    Case(
        "pixels.mat",
        "SciPy",
        60_000,
        lambda p, n: scipy.io.savemat(p, {"x": pixels(n), "y": labels(n)}, do_compression=True),
        lambda p: np.ascontiguousarray(scipy.io.loadmat(p)["x"]),
    ),
    Case(
        "pixels.svm",
        "scikit-learn",
        20_000,
        lambda p, n: dump_svmlight_file(pixels(n).astype(float), labels(n), str(p)),
        read_libsvm,
    ),
    Case("png32", "Pillow", 20_000, lambda p, n: write_images(p, n, (32, 32), "png"), read_images),
    Case("jpeg64.zip", "Pillow", 20_000, write_zipped_images, read_zipped_images),
    Case(
        "photographs", "Pillow", 2_000, lambda p, n: write_images(p, n, (500, 375), "jpg"), lambda p: read_images(p, 64)
    ),
]


def peer_seconds(case: Case, path: Path, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        case.read(path)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def own_run(path: Path, repeats: int) -> tuple[float, float]:
    """Seconds, and the peak in MB."""
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", READER, path, str(repeats)], check=True, capture_output=True, text=True
    )
    return float(done.stdout), int(done.stderr) / 1024


def main() -> None:
    folder = Path(sys.argv[1])
    print("| File | Peer | 100 rows | Faster by | Rows | Large | Faster by | Time, memory for ten times the rows |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for case in CASES:
        if sys.argv[2:] and case.name not in sys.argv[2:]:
            continue
        runs = []
        for rows, repeats in ((100, 21), (case.rows // 10, 5), (case.rows, 3)):
            path = folder / str(rows) / case.name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                case.write(path, rows)
            runs.append((*own_run(path, repeats), peer_seconds(case, path, repeats)))
        (small, base, small_peer), (tenth, tenth_peak, _), (large, peak, large_peer) = runs
        print(
            f"| {case.name} | {case.peer} | {1000 * small:.2f} ms | {small_peer / small:.1f}× | {case.rows:,} "
            f"| {1000 * large:.0f} ms | {large_peer / large:.1f}× "
            f"| {large / tenth:.0f}×, {(peak - base) / max(tenth_peak - base, 1):.0f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
