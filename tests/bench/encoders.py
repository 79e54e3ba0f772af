"""Compares the encoders' features and throughput with those of Sentence Transformers, Transformers and ONNX Runtime."""

import argparse
import csv
import json
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import taskscape
import timm
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoImageProcessor, AutoModel

TEXT_MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "distilbert/distilbert-base-uncased",
]
IMAGE_MODELS = ["facebook/dinov2-small", "google/vit-base-patch16-224", "timm/resnet18.a1_in1k"]


def read_texts(data: Path, count: int, random: np.random.Generator) -> list[str]:
    """Utterances, review sentences and news items in equal parts."""
    with open(data / "text/ag_news.csv", encoding="utf-8", newline="") as file:
        texts = [" ".join(row[1:]) for row in csv.reader(file)]
    texts += [json.loads(line)["text"] for line in (data / "text/clinc150.jsonl").read_text().splitlines()]
    texts += [line.partition("\t")[2] for line in (data / "text/sst2.tsv").read_text().splitlines()[1:]]
    return [texts[index] for index in random.permutation(len(texts))[:count]]


def save_photographs(data: Path, directory: Path, count: int, random: np.random.Generator) -> list[Path]:
    """JPEGs of ImageNet's usual size, enlarged from Tiny ImageNet."""
    directory.mkdir()
    paths = [directory / f"{number:05}.jpg" for number in range(count)]
    with tarfile.open(data / "tiny-imagenet/tiny-imagenet-20-per-class.tar.gz") as archive:
        sources = [member for member in archive if member.name.endswith(".JPEG")]
        for path, index in zip(paths, sorted(random.permutation(len(sources))[:count]), strict=True):
            size = (500, 375) if index % 3 else (333, 500)
            archive.extract(sources[index], directory.parent, filter="data")
            Image.open(directory.parent / sources[index].name).resize(size, Image.Resampling.BICUBIC).save(path)
    return paths


def encode_images(transform: Callable[[Any], Any], network: Callable[[Any], Any], paths: list[Path]) -> Any:
    batches = ([Image.open(path).convert("RGB") for path in paths[k : k + 8]] for k in range(0, len(paths), 8))
    with torch.inference_mode():
        return torch.cat([network(transform(batch)) for batch in batches]).numpy()


def load_image_reference(name: str) -> Callable[[list[Path]], Any]:
    if name.startswith("timm/"):
        resnet = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0).eval()
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
        return partial(encode_images, lambda images: torch.stack(list(map(transform, images))), resnet)
    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
    return partial(
        encode_images, partial(processor, return_tensors="pt"), lambda inputs: model(**inputs).last_hidden_state[:, 0]
    )


def compare_runs(title: str, row_count: int, runs: dict[str, Callable[[], Any]], repeat_count: int) -> None:
    """The first run is the reference. The runs alternate, and each keeps its best time."""
    seconds = dict.fromkeys(runs, float("inf"))
    features = {}
    for _ in range(repeat_count):
        for name, run in runs.items():
            start = time.perf_counter()
            features[name] = np.asarray(run(), np.float64)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    expected = features["reference"]
    print(f"{title}: the reference encodes {row_count / seconds['reference']:.1f} rows a second")
    for name, actual in list(features.items())[1:]:
        cosines = (actual * expected).sum(1) / np.linalg.norm(actual, axis=1) / np.linalg.norm(expected, axis=1)
        print(
            f"  {name}: {row_count / seconds[name]:.1f} rows a second, {seconds['reference'] / seconds[name]:.2f}×, "
            f"largest error {np.abs(actual - expected).max():.1e}, 1 - lowest cosine {1 - cosines.min():.1e}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TEXT_MODELS + IMAGE_MODELS)
    parser.add_argument("--data", type=Path, required=True, help="the directory that docs/performance.md describes")
    parser.add_argument("--texts", type=int, default=1500)
    parser.add_argument("--images", type=int, default=96)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--onnx", help="a repository with the first model's export, to time ONNX Runtime too")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    random = np.random.default_rng(arguments.seed)

    def embed(data: Any, encoder: str, precision: Any) -> Any:
        """The time includes loading the model, which the reference's does not."""
        options = {"threads": arguments.threads, "cache": False, "progress": False}
        return taskscape.embed(data, encoder, encoder_precision=precision, **options).x

    with tempfile.TemporaryDirectory() as directory:
        texts = read_texts(arguments.data, arguments.texts, random)
        paths = save_photographs(arguments.data, Path(directory) / "photographs", arguments.images, random)
        for name in arguments.models:
            data: Any = paths[0].parent if name in IMAGE_MODELS else texts
            runs: dict[str, Callable[[], Any]] = {
                "reference": partial(load_image_reference(name), paths)
                if name in IMAGE_MODELS
                else partial(SentenceTransformer(name, device="cpu").encode, texts)
            }
            for precision in ["float32"] if name.startswith("timm/") else ["float32", "int16"]:
                runs[precision] = partial(embed, data, name, precision)
            if arguments.onnx and name == arguments.models[0]:
                runs["ONNX Runtime"] = lambda: normalise_rows(embed(texts, arguments.onnx, "auto"))
            compare_runs(name, len(paths if name in IMAGE_MODELS else texts), runs, arguments.repeats)


def normalise_rows(features: Any) -> Any:
    return features / np.linalg.norm(features, axis=1, keepdims=True)


if __name__ == "__main__":
    main()
