import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import taskscape
from PIL import ExifTags, Image, ImageOps

ORACLE = Path(__file__).resolve().parents[1] / "oracle"
sys.path.append(str(ORACLE))
import tiny_models  # noqa: E402

EXPECTED = json.loads((ORACLE / "stored_encoders.json").read_text())
TOLERANCE = 1e-4


def get_inputs(model):
    takes_images = model in tiny_models.IMAGE_MODELS or "dinov2" in model
    return [Image.fromarray(pixels) for pixels in tiny_models.make_images()] if takes_images else tiny_models.TEXTS


def run_cli(*arguments):
    return subprocess.run(["taskscape-cli", *map(str, arguments)], capture_output=True, text=True)


def make_sentences(seed, count=40):
    random = np.random.default_rng(seed)
    words = random.choice(["the", "cat", "dog", "sat", "ran", "far", f"topic{seed}"], (count, 7))
    return [" ".join(row) for row in words], np.arange(count) % 2


@pytest.mark.parametrize("model", tiny_models.TEXT_MODELS + tiny_models.IMAGE_MODELS)
def test_features_match_the_reference(model, tmp_path):
    directory = tiny_models.save_model(tmp_path, model)
    expected = np.array(EXPECTED[model])
    exact = taskscape.embed(get_inputs(model), directory, encoder_precision="float32").x
    assert np.abs(exact - expected).max() < TOLERANCE
    rounded = taskscape.embed(get_inputs(model), directory, encoder_precision="int16").x
    assert not np.array_equal(rounded, exact)
    cosines = (rounded * expected).sum(1) / np.linalg.norm(rounded, axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines.min() > 0.99999


@pytest.mark.parametrize("model", ["sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"])
def test_default_models_match_the_reference(model):
    try:
        features = taskscape.embed(get_inputs(model)).x
    except taskscape.InputError as error:
        if "hf download" not in str(error):
            raise
        pytest.skip(f"The hub cannot be reached: {error}")
    assert features.shape[1] == 384
    assert np.abs(features[:, :20] - EXPECTED[model]).max() < TOLERANCE


@pytest.mark.parametrize("model", ["bert", "bert-first-token", "roberta"])
def test_features_depend_on_neither_batch_nor_threads_nor_cache(model, tmp_path):
    directory = tiny_models.save_model(tmp_path, model)
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(list("abcdef"), random.integers(0, 30))) for _ in range(300)]
    expected = taskscape.embed(texts, directory, cache=False, threads=1).x
    for _ in range(3):
        rows = random.choice(len(texts), 170)
        assert np.array_equal(taskscape.embed([texts[row] for row in rows], directory, threads=3).x, expected[rows])


def test_changed_weights_miss_the_cache_and_stop_a_library(tmp_path):
    directory = tiny_models.save_model(tmp_path, "bert")
    before = taskscape.embed(tiny_models.TEXTS, directory).x
    library = taskscape.Library("library").create({"a": make_sentences(0), "b": make_sentences(1)}, encoder=directory)
    assert library.rank(make_sentences(1, 30)).ranking()[0] == "b"
    tiny_models.save_model(tmp_path, "bert", seed=1)
    assert np.abs(taskscape.embed(tiny_models.TEXTS, directory).x - before).max() > 0.1
    with pytest.raises(taskscape.InputError, match="has changed"):
        library.add({"c": make_sentences(2)})


def test_image_files_and_arrays_agree_and_an_unreadable_file_keeps_its_row(tmp_path):
    directory = tiny_models.save_model(tmp_path, "dinov2")
    pixels = np.random.default_rng(0).integers(0, 256, (4, 140, 200, 3), np.uint8)
    for index, image in enumerate(pixels):
        (tmp_path / f"photos/{index // 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"photos/{index // 2}/{index}.png")
    expected = taskscape.embed(pixels, directory).x
    assert np.array_equal(taskscape.embed(Path("photos"), directory, cache=False).x, expected)
    assert np.array_equal(taskscape.embed(sorted(map(str, Path("photos").glob("*/*"))), directory).x, expected)
    Path("photos/0/1.png").write_bytes(Path("photos/0/1.png").read_bytes()[:500])
    with pytest.warns(taskscape.DataWarning, match="NaN for 1 row"):
        x, y = taskscape.embed(Path("photos"), directory)
    assert np.isnan(x[1]).all()
    assert np.array_equal(x[[0, 2, 3]], expected[[0, 2, 3]])
    assert list(map(int, y)) == [0, 0, 1, 1]


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_orientation_tag_is_applied(suffix):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8))
    for code in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = code
        image.save(path := f"{code}.{suffix}", exif=exif, lossless=True)
        expected = np.asarray(ImageOps.exif_transpose(Image.open(path)))
        assert np.array_equal(taskscape.embed([path], lambda images: images).x[0], expected.ravel())


def test_empty_and_truncated_texts_are_reported(tmp_path):
    directory = tiny_models.save_model(tmp_path, "bert")
    with pytest.warns(taskscape.DataWarning) as caught:
        taskscape.embed(["the cat " * 11, "the cat " * 11 + ".", float("nan"), None], directory)
    assert [str(warning.message)[:33] for warning in caught] == [
        "In 2 of 4 rows, the text is empty",
        "In 1 of 4 rows, the text exceeds ",
    ]


def test_merged_photographs_reach_the_encoder_at_their_own_size(tmp_path):
    directory = tiny_models.save_model(tmp_path, "dinov2")
    for index, image in enumerate(np.random.default_rng(0).integers(0, 256, (8, 150, 200, 3), np.uint8)):
        for task in ("ab"[index // 4], "all"):
            (tmp_path / f"{task}/{index % 2}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(f"{task}/{index % 2}/{index}.png")
    run = run_cli("compare", "a", "b", "all", "--merge", "a,b", "--encoder", directory, "--method", "otdd", "--json")
    assert json.loads(run.stdout)["otdd"]["squared"][0][1] < 1e-9


def test_embed_command_saves_every_row_in_file_order(tmp_path):
    directory = tiny_models.save_model(tmp_path, "bert")
    Path("a.csv").write_text('label,text\né,The cat.\n,"Crème brûlée, 中文 🙂"\nx,a [PAD] b\n', encoding="utf-8")
    run = run_cli("embed", "a.csv", "--encoder", directory, "--output", "a.npz", "--encoder-precision", "float32")
    assert run.returncode == 0, run.stderr
    with np.load("a.npz") as file:
        assert np.abs(file["x"] - np.array(EXPECTED["bert"])[[0, 2, 4]]).max() < TOLERANCE
        assert list(file["y"]) == ["é", "", "x"]
    saved = Path("a.npz").read_bytes()
    assert "would replace the input" in run_cli("embed", "a.npz", "--output", "./a.npz").stderr
    assert "with .npz" in run_cli("embed", "a.csv", "--output", "a.csv").stderr
    assert Path("a.npz").read_bytes() == saved


def test_every_form_of_text_gives_one_distance():
    import pandas as pd

    (texts, y), other = make_sentences(0), make_sentences(1)
    np.savez("a.npz", x=texts, y=y)
    pd.DataFrame({"review": texts, "label": y}).to_csv("a.csv", index=False)
    forms = [(np.array(texts), y), list(zip(texts, y, strict=True)), {"sentences": texts, "labels": y}]
    forms += [
        pd.DataFrame({"text": texts, "label": y}),
        (pd.Series(texts), y),
        ([text.split(" ", 1) for text in texts], y),
        "a.npz",
        "a.csv",
    ]
    expected = taskscape.otdd(taskscape.embed((texts, y), "hashed"), taskscape.embed(other, "hashed"))
    assert expected > 0.1
    for form in forms:
        assert taskscape.otdd(form, other, encoder="hashed") == pytest.approx(expected, rel=1e-6)


def test_function_as_encoder():
    def count_letters(texts):
        return [[text.count("a"), len(text)] for text in texts]

    first, second = make_sentences(0, 150), make_sentences(1)
    expected = taskscape.otdd(*[(np.array(count_letters(x), float), y) for x, y in (first, second)])
    assert taskscape.otdd(first, second, encoder=count_letters) == pytest.approx(expected, rel=1e-6)
    pixels = np.random.default_rng(0).integers(0, 256, (70, 8, 6, 3), np.uint8)
    assert np.array_equal(taskscape.embed(pixels, lambda images: images[:, 2, 1]).x, pixels[:, 2, 1])
    with pytest.raises(ZeroDivisionError):
        taskscape.embed(["a"], lambda texts: 1 / 0)
    with pytest.raises(taskscape.InputError, match="one row for each"):
        taskscape.embed(["a", "b"], lambda texts: [[1.0]])
    with pytest.raises(taskscape.InputError, match="cannot save a function"):
        taskscape.Library("library").create({"a": first, "b": second}, encoder=count_letters)


def test_missing_model_names_the_download_and_the_alternative(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(taskscape.InputError, match=r'hf download.*all-MiniLM-L6-v2.*encoder="hashed"'):
        taskscape.otdd(make_sentences(0), make_sentences(1))
    random = np.random.default_rng(0)
    small, large = ((random.integers(0, 256, (4, size, size), np.uint8), [0, 0, 1, 1]) for size in (64, 65))
    with pytest.raises(taskscape.InputError, match=r'hf download.*dinov2-small.*encoder="none"'):
        taskscape.otdd(small, large)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", taskscape.DataWarning)
        assert taskscape.otdd(small, small) == 0
        assert taskscape.otdd(small, large, encoder="none") > 0
        assert taskscape.otdd(small, large, image_size=32) > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "llama"}, "optimum-cli export onnx"),
        ({"hidden_act": "swish"}, "optimum-cli export onnx"),
        ({"hidden_size": 24}, "config.json requires"),
        ({"num_hidden_layers": 3}, "lacks the tensor encoder.layer.2"),
        ({"num_attention_heads": 3}, "not a multiple"),
        ({"num_attention_heads": 0}, "num_attention_heads between 1 and"),
        ({"intermediate_size": "wide"}, "is malformed"),
    ],
)
def test_bad_configuration_is_named(change, message, tmp_path):
    directory = tiny_models.save_model(tmp_path, "bert")
    config = directory / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(taskscape.InputError, match=message):
        taskscape.embed(["a"], directory)


def test_project_keeps_its_encoder_when_both_move(tmp_path):
    directory = tiny_models.save_model(tmp_path / "old", "bert")
    for seed in (0, 1):
        np.savez(f"old/{seed}.npz", **dict(zip("xy", make_sentences(seed), strict=True)))
    files = ["old/0.npz", "old/1.npz", "--encoder", directory]
    expected = json.loads(run_cli("compare", *files, "--json", "--save-project", "old/a.taskscape").stdout)
    shutil.move("old", "new")
    assert json.loads(run_cli("run", "new/a.taskscape", "--json", "--no-figures").stdout)["otdd"] == expected["otdd"]
