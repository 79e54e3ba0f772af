"""Times Taskscape's UMAP and umap-learn on the same images, and compares their trustworthiness.

    python tests/bench/embedding.py build/bin/taskscape-bench-umap train-images-idx3-ubyte.gz t10k-images-idx3-ubyte.gz

Both use 15 neighbours, a minimum distance of 0.1 and every core. umap-learn has no seed, since a seed makes it
single-threaded, and numba compiles it on a smaller input before the clock starts.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

NEIGHBOUR_COUNT = 15
QUERY_COUNT = 3000
# Above 4,096 rows umap-learn uses NN-descent, so this input compiles the code that the timed run executes.
WARM_UP_ROW_COUNT = 5000

Points = NDArray[np.float32]


def read_images(path: Path) -> NDArray[np.uint8]:
    contents = gzip.decompress(path.read_bytes())
    return np.frombuffer(contents, np.uint8, offset=16).reshape(int.from_bytes(contents[4:8], "big"), -1)


def compute_trustworthiness(rows: Points, embeddings: list[Points]) -> list[float]:
    """Trustworthiness (Venna and Kaski 2001) of each embedding, from QUERY_COUNT rows ranked against all rows."""
    row_count = len(rows)
    queries = np.random.default_rng(0).permutation(row_count)[:QUERY_COUNT]
    norms = np.einsum("ij,ij->i", rows, rows)
    penalties = np.zeros(len(embeddings))
    for batch in np.array_split(queries, 30):
        for query, distances in zip(batch, norms - 2 * rows[batch] @ rows.T, strict=True):
            distances[query] = np.inf
            ascending = np.sort(distances)
            for index, points in enumerate(embeddings):
                planar = (points[:, 0] - points[query, 0]) ** 2 + (points[:, 1] - points[query, 1]) ** 2
                planar[query] = np.inf
                neighbours = np.argpartition(planar, NEIGHBOUR_COUNT)[:NEIGHBOUR_COUNT]
                ranks = np.searchsorted(ascending, distances[neighbours]) + 1
                penalties[index] += np.maximum(ranks - NEIGHBOUR_COUNT, 0).sum()
    worst_penalty = len(queries) * NEIGHBOUR_COUNT * (2 * row_count - 3 * NEIGHBOUR_COUNT - 1) / 2
    return [float(1 - penalty / worst_penalty) for penalty in penalties]


def run_peer(rows: Points, output_path: Path) -> None:
    import umap

    umap.UMAP(n_neighbors=NEIGHBOUR_COUNT, n_epochs=11).fit_transform(rows[:WARM_UP_ROW_COUNT])
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    points = umap.UMAP(n_neighbors=NEIGHBOUR_COUNT).fit_transform(rows)
    wall, cpu = time.perf_counter() - wall_start, time.process_time() - cpu_start
    np.savez(output_path, points=points, wall=wall, cpu=cpu, version=umap.__version__)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="taskscape-bench-umap")
    parser.add_argument("images", type=Path, nargs="+", help="gzipped IDX image files, which are concatenated")
    parser.add_argument("--peer-result", type=Path, help="an .npz file of umap-learn's result; reused if it exists")
    parser.add_argument("--seeds", type=int, default=3, help="the number of runs of Taskscape")
    arguments = parser.parse_args()

    images = np.concatenate([read_images(path) for path in arguments.images])
    rows = images.astype(np.float32) / np.float32(255)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        peer_path = arguments.peer_result or directory / "peer.npz"
        if not peer_path.exists():
            run_peer(rows, peer_path)
        peer = np.load(peer_path)
        runs = [(f"umap-learn {peer['version']}", float(peer["wall"]), float(peer["cpu"]))]
        embeddings = [peer["points"]]
        np.save(directory / "rows.npy", images)
        for seed in range(arguments.seeds):
            command = [arguments.program, directory / "rows.npy", directory / "points", str(seed)]
            seconds = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            runs.append((f"Taskscape, seed {seed}", seconds["wall"], seconds["cpu"]))
            embeddings.append(np.fromfile(directory / "points", np.float32).reshape(-1, 2))

    print(f"{len(rows):,} rows of {rows.shape[1]} features")
    for (title, wall, cpu), score in zip(runs, compute_trustworthiness(rows, embeddings), strict=True):
        print(f"{title:20} wall {wall:6.1f} s   CPU {cpu:6.1f} s   trustworthiness {score:.4f}")


if __name__ == "__main__":
    main()
