"""Generates tiny Hugging Face models with seeded weights, and the inputs on which the encoders are tested."""

import json
import string
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH, LAYER_COUNT, HEAD_COUNT, HIDDEN_WIDTH, POSITION_COUNT = 20, 2, 2, 80, 40
VOCABULARY = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "中", "文", ".", ","]
VOCABULARY += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
TEXTS = ["The cat.", "", "Crème brûlée, 中文 🙂", "the cat " * 40, "a [PAD] b"]
TEXT_MODELS = ["bert", "bert-first-token", "bert-maximum", "distilbert", "roberta"]
IMAGE_MODELS = ["vit", "dinov2"]

_BERT_MODULES = "attention.self.query attention.self.key attention.self.value attention.output.dense"
_VIT_MODULES = _BERT_MODULES.replace(".self.", ".attention.")
#: The square projections; the two layers of the MLP; and the two norms.
_MODULE_NAMES = {
    "bert": f"{_BERT_MODULES} intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm",
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin attention.out_lin ffn.lin1 ffn.lin2 sa_layer_norm "
    "output_layer_norm",
    "vit": f"{_VIT_MODULES} intermediate.dense output.dense layernorm_before layernorm_after",
    "dinov2": f"{_VIT_MODULES} mlp.fc1 mlp.fc2 norm1 norm2",
}


def make_images() -> list[NDArray[np.uint8]]:
    """Noise, to which every error of a resize adds: one to enlarge, and two to reduce."""
    random = np.random.RandomState(1)
    return [random.randint(0, 256, (*size, 3), np.uint8) for size in ((9, 14), (301, 150), (75, 260))]


def _save_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _save_weights(path: Path, shapes: dict[str, tuple[int, ...]], seed: int) -> None:
    random = np.random.RandomState(seed)
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    data = b""
    for name, shape in shapes.items():
        is_gain = len(shape) == 1 and not name.endswith("bias")
        values = random.normal(float(is_gain), 0.3, shape).astype("<f4").tobytes()
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
        data += values
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def _list_layer_shapes(architecture: str) -> dict[str, tuple[int, ...]]:
    weight_shapes = [(WIDTH, WIDTH)] * 4 + [(HIDDEN_WIDTH, WIDTH), (WIDTH, HIDDEN_WIDTH), (WIDTH,), (WIDTH,)]
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(LAYER_COUNT):
        prefix = f"{'transformer' if architecture == 'distilbert' else 'encoder'}.layer.{layer}"
        modules = _MODULE_NAMES.get(architecture, _MODULE_NAMES["bert"]).split()
        for module, shape in zip(modules, weight_shapes, strict=True):
            shapes |= {f"{prefix}.{module}.weight": shape, f"{prefix}.{module}.bias": shape[:1]}
        if architecture == "dinov2":
            shapes |= {f"{prefix}.layer_scale{number}.lambda1": (WIDTH,) for number in (1, 2)}
    return shapes


def _save_text_files(directory: Path, name: str) -> dict[str, tuple[int, ...]]:
    (directory / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n", encoding="utf-8")
    _save_json(directory / "tokenizer_config.json", {"tokenizer_class": "BertTokenizer", "model_max_length": 32})
    if name.startswith("bert"):
        modules = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")][: 2 + (name == "bert")]
        _save_json(
            directory / "modules.json",
            [
                {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
                for index, (path, kind) in enumerate(modules)
            ],
        )
        mode = {"bert": "mean_tokens", "bert-first-token": "cls_token", "bert-maximum": "max_tokens"}[name]
        flags = {f"pooling_mode_{each}": each == mode for each in ("mean_tokens", "cls_token", "max_tokens")}
        _save_json(directory / "1_Pooling/config.json", {"word_embedding_dimension": WIDTH, **flags})
        _save_json(directory / "sentence_bert_config.json", {"max_seq_length": 24, "do_lower_case": False})
    return {
        "word_embeddings.weight": (len(VOCABULARY), WIDTH),
        "position_embeddings.weight": (POSITION_COUNT, WIDTH),
        **({} if name == "distilbert" else {"token_type_embeddings.weight": (2, WIDTH)}),
        "LayerNorm.weight": (WIDTH,),
        "LayerNorm.bias": (WIDTH,),
    }


def _save_image_files(directory: Path, name: str) -> dict[str, tuple[int, ...]]:
    """DINOv2 has 9 × 9 positions for inputs of 4 × 4 patches, and ViT has 9 × 9 patches."""
    statistics = {"do_normalize": True, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
    cropping = {"size": {"shortest_edge": 19}, "crop_size": {"height": 16, "width": 16}, "do_center_crop": True}
    processors = {
        "vit": {"image_processor_type": "ViTImageProcessor", "size": 36},
        "dinov2": {"image_processor_type": "BitImageProcessor", "resample": 3, **cropping},
    }
    _save_json(directory / "preprocessor_config.json", statistics | processors[name])
    return {
        "cls_token": (1, 1, WIDTH),
        "position_embeddings": (1, 82, WIDTH),
        "patch_embeddings.projection.weight": (WIDTH, 3, 4, 4),
        "patch_embeddings.projection.bias": (WIDTH,),
    }


def save_model(parent: Path, name: str, seed: int = 0) -> Path:
    """`name` is in TEXT_MODELS or IMAGE_MODELS. Returns the model's directory."""
    directory = parent / name
    architecture = name.partition("-")[0]
    config = {"model_type": architecture, "vocab_size": len(VOCABULARY), "max_position_embeddings": POSITION_COUNT}
    if architecture == "distilbert":
        config |= {"dim": WIDTH, "n_layers": LAYER_COUNT, "n_heads": HEAD_COUNT, "hidden_dim": HIDDEN_WIDTH}
    else:
        config |= {"hidden_size": WIDTH, "num_hidden_layers": LAYER_COUNT, "num_attention_heads": HEAD_COUNT}
        config |= {"intermediate_size": HIDDEN_WIDTH, "image_size": 36, "patch_size": 4}
    _save_json(directory / "config.json", config | {"pad_token_id": 1})
    embeddings = _save_image_files(directory, name) if name in IMAGE_MODELS else _save_text_files(directory, name)
    shapes = {f"embeddings.{key}": shape for key, shape in embeddings.items()} | _list_layer_shapes(architecture)
    if name in IMAGE_MODELS:
        shapes |= {"layernorm.weight": (WIDTH,), "layernorm.bias": (WIDTH,)}
    # As in a checkpoint with a task's head.
    prefix = f"{architecture}." if architecture in ("distilbert", "vit") else ""
    _save_weights(directory / "model.safetensors", {prefix + key: shape for key, shape in shapes.items()}, seed)
    return directory
