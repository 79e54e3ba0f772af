"""Writes stored_encoders.json: the features that Sentence Transformers and Transformers give for the tests' inputs."""

import json
import tempfile
from pathlib import Path

import tiny_models
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoImageProcessor, AutoModel

PUBLISHED_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PUBLISHED_IMAGE_MODEL = "facebook/dinov2-small"
STORED_FEATURE_COUNT = 20


def compute_features(model: str, takes_images: bool) -> list[list[float]]:
    if takes_images:
        images = [Image.fromarray(pixels) for pixels in tiny_models.make_images()]
        with torch.no_grad():
            inputs = AutoImageProcessor.from_pretrained(model)(images, return_tensors="pt")
            features = AutoModel.from_pretrained(model)(**inputs).last_hidden_state[:, 0].numpy()
    else:
        features = SentenceTransformer(model, device="cpu").encode(tiny_models.TEXTS)
    return [[round(float(value), 6) for value in row[:STORED_FEATURE_COUNT]] for row in features]


def main() -> None:
    stored = {
        PUBLISHED_TEXT_MODEL: compute_features(PUBLISHED_TEXT_MODEL, False),
        PUBLISHED_IMAGE_MODEL: compute_features(PUBLISHED_IMAGE_MODEL, True),
    }
    with tempfile.TemporaryDirectory() as parent:
        for name in tiny_models.TEXT_MODELS + tiny_models.IMAGE_MODELS:
            directory = tiny_models.save_model(Path(parent), name)
            stored[name] = compute_features(str(directory), name in tiny_models.IMAGE_MODELS)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in stored.items())
    Path(__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
