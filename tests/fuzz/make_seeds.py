"""Writes the fuzzer's seeds to OUTPUT_DIRECTORY/READER. Every seed is valid, except some of those for "dataset"."""

import base64
import bz2
import datetime
import gzip
import io
import json
import struct
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import openpyxl

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests/samples"
RELEASED = ROOT / "tests/released"
sys.path.insert(0, str(ROOT / "tests/oracle"))
import tiny_models  # noqa: E402

PNG = (SAMPLES / "images/grey.png").read_bytes()
TABLE = "id,size,colour,note,label\n" + "".join(
    f"{row},{row / 4},{'rgb'[row % 3]},a short note number {row},{row % 2}\n" for row in range(6)
)
RECORDS = [{"x": [row, 0.5], "meta": {"tags": ["a", "b"][: row % 3]}, "label": row % 2} for row in range(4)]
JSON_LINES = "\n".join(map(json.dumps, RECORDS))


def encode_seed(value):
    return value if isinstance(value, bytes) else (value if isinstance(value, str) else json.dumps(value)).encode()


def join_members(members):
    """The format of members.h."""
    return b"".join(f"\n==> {name}\n".encode() + encode_seed(value) for name, value in members.items())


def read_directory(directory):
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def read_zip(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def make_tar(members):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, value in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(encode_seed(value))
            archive.addfile(entry, io.BytesIO(encode_seed(value)))
        size = output.tell()
    return output.getvalue()[: size + 1024]


def make_dataset_seeds():
    """Beside tests/samples. A checksum rejects most mutations, so compressed files are also given unpacked."""
    for archive in sorted(SAMPLES.glob("*/*.npz")):
        yield from read_zip(archive).values()
    yield bz2.decompress((SAMPLES / "tables/libsvm.bz2").read_bytes())
    yield gzip.decompress((SAMPLES / "tables/lists.pkl.gz").read_bytes())
    yield gzip.decompress((SAMPLES / "image_sets/annotated.tar.gz").read_bytes())
    yield b"\0\0\x08\x03" + struct.pack(">3I", 2, 2, 2) + b"abcdefgh"
    yield from (TABLE, RECORDS, JSON_LINES)
    yield {"columns": ["x", "label"], "index": [0, 1], "data": [[0.5, "a"], [1.5, "b"]]}
    yield {"x": {"0": 1, "1": 2}, "label": {"0": "a", "1": "b"}}
    yield {"data": [[1, 2], [3, 4]], "target": [0, 1], "target_names": ["a", "b"]}
    header = "@relation r\n@attribute x numeric\n@attribute 't t' string\n@attribute class {a,b}\n@data\n"
    yield header + "1,'u v',a\n?,w,b\n% comment\n2,w,a\n"
    yield header + "{0 1, 1 u, 2 b}\n{0 2, 1 v}\n"
    yield "x\tkind\ty\ncontinuous\tdiscrete\td\n\tmeta\tclass\n1\tu\ta\n2\tv\tb\n"
    yield "__label__spam Win a prize today\n__label__ham See you at noon\n__label__ham __label__work Notes\n"


def make_workbook():
    workbook = openpyxl.Workbook()
    workbook.active.append(["x", "when", "flag", "label"])
    for row in range(4):
        workbook.active.append([row / 2, datetime.datetime(2024, 2, 1 + row, 6), row > 1, "ab"[row % 2]])
    output = io.BytesIO()
    workbook.save(output)
    return {name: value for name, value in read_zip(output).items() if "theme" not in name and "docProps" not in name}


def make_collection_seeds():
    yield make_workbook()
    for name in ("tables/dictionary.pt", "tables/views.pt", "tables/sparse.npz", "containers/datasets/nested.pt"):
        yield read_zip(SAMPLES / name)
    for name in ("bsr", "coo", "csc", "dia"):
        yield read_zip(SAMPLES / f"containers/encodings/{name}.npz")
    # An image is decoded only as a member of a collection.
    for image in sorted([*SAMPLES.glob("images/*"), *SAMPLES.glob("image_formats/pictures/*")]):
        yield {f"a/0{image.suffix}": image.read_bytes(), "b/1.png": PNG}
    images = {f"{row}.png": PNG for row in range(6)}
    yield images | {"metadata.csv": "file_name,label\n" + "".join(f"{row}.png,{'ab'[row % 2]}\n" for row in range(6))}
    lines = (json.dumps({"file_name": f"{row}.png", "label": row % 2}) for row in range(6))
    yield images | {"metadata.jsonl": "\n".join(lines)}
    sidecars = {"0.png": PNG, "1.png": PNG, "0.cls": "0", "1.cls": "1", "0.json": RECORDS[1], "1.txt": "a cat"}
    yield sidecars
    yield {"train-000.tar": make_tar(sidecars)}
    yield {f"train/part={part}/data-{part}.jsonl": JSON_LINES for part in range(2)}
    yield {f"{'ab'[row % 2]}/{row}.txt": f"This is the text of document number {row}." for row in range(20)}
    yield {"data_batch_1.bin": b"\0" + bytes(3072) + b"\1" + bytes(3072), "batches.meta.txt": "cat\ndog\n"}
    state = {"_data_files": [{"filename": "data-0.arrow"}]}
    yield {"state.json": state, "data-0.arrow": (SAMPLES / "tables/frame.arrow").read_bytes()}


def make_schema_seeds():
    def make_schema(roles, **settings):
        columns = [{"name": name, "role": role} for name, role in roles.items()]
        columns[0]["type"] = "number"
        return {"version": 1, "feature-array": "", "label-kind": "classes", "shape": "", "columns": columns} | settings

    roles = {"id": "identifier", "size": "numeric", "colour": "categorical", "note": "text", "label": "label"}
    yield {"schema": make_schema(roles), "rows": TABLE}
    for changes in ({"id": "weight", "note": "ignored"}, {"id": "time", "size": "label", "label": "ignored"}):
        yield {"schema": make_schema(roles | changes, **{"label-kind": ""}), "rows": TABLE}
    schema = make_schema({"y": "label"}, shape="2x2", **{"feature-array": "x"})
    yield {"schema": schema, "rows": [{"x": [row, 1, 2, 3], "y": row % 2} for row in range(4)]}


def make_arrow_seeds():
    label = {"_type": "ClassLabel", "names": ["cat", "dog"]}
    for objects in ({"_type": "Sequence", "feature": {"kind": label}}, [{"kind": label}]):
        features = {"label": label, "objects": objects}
        yield {
            "pandas": {"index_columns": ["label", {"kind": "range"}]},
            "huggingface": {"info": {"features": features}},
        }


def make_project_seeds():
    for path in sorted([*ROOT.glob("projects/*.taskscape"), *RELEASED.glob("*/*.taskscape")]):
        yield path.read_bytes()
    steps = [{"keep": ["a"]}, {"where": "site", "is": ["north"]}, {"label-by": "site"}, {"rename": [["a", "b"]]}]
    steps += [{"first": 5}, {"rows": [0, 1]}, {"remove": [1]}, {"relabel": [0], "as": "b"}]
    task = {"name": "edited", "source": "s", "steps": steps, "mirror": True}
    yield {
        "format": "taskscape project",
        "version": 2,
        "sources": {"s": {"path": "s.csv", "label-column": "y", "labels-file": "y.txt"}},
        "tasks": [task, {"name": "merged", "merge": [task], "divide": {"by": "site"}}],
        "exact": [["edited", "merged"]],
        "figures": [{"file": "matrices.pdf", "views": [{"view": "matrices"}]}],
    }


def make_character_map():
    """SentencePiece's double-array trie, which maps U+0001 to "a" and has no other key."""
    units = [0] * 256
    units[0] = 4 << 10
    units[4 ^ 1] = ((4 ^ 1) ^ 8) << 10 | 0x100 | 1
    units[8] = 1 << 31
    return base64.b64encode(struct.pack("<257I", 4 * len(units), *units) + b"a\0").decode()


def make_tokenizer_seeds():
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "a", "b", "ab", "##b", "Ġ", "Ġa", "▁", "▁a"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    added = {"id": 4, "content": "<mask>", "special": True, "lstrip": True, "single_word": False, "normalized": False}
    ends = {"cls": ["<s>", 0], "sep": ["</s>", 2]}
    word_piece = {
        "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": None, "clean_text": True},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
            "special_tokens": {"<s>": {"ids": [0]}},
        },
        "model": {"type": "WordPiece", "unk_token": "<unk>", "max_input_chars_per_word": 9, "vocab": vocabulary},
    }
    word_piece["model"]["continuing_subword_prefix"] = "##"
    byte_pair = {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True, "use_regex": True},
        "post_processor": {"type": "RobertaProcessing", **ends},
        "model": {"type": "BPE", "unk_token": "<unk>", "fuse_unk": True, "vocab": vocabulary, "merges": ["a b", "Ġ a"]},
    }
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    unigram = {
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": make_character_map()},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace]},
        "post_processor": {"type": "BertProcessing", **ends},
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [[token, -1.5] for token in tokens]},
    }
    for class_name, definition in {"MPNet": word_piece, "Roberta": byte_pair, "XLMRoberta": unigram}.items():
        files = {"tokenizer.json": definition | {"added_tokens": [added]}}
        yield files
        options = {
            "tokenizer_class": f"{class_name}Tokenizer",
            "unk_token": "<unk>",
            "added_tokens_decoder": {4: added},
        }
        yield files | {"tokenizer_config.json": options}
    yield {
        "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##b\n",
        "config.json": {"model_type": "bert"},
        "special_tokens_map.json": {"mask_token": added, "additional_special_tokens": ["bb"]},
        "added_tokens.json": {"bb": 7},
    }


def make_model_seeds():
    # Smaller than the oracle's, since the fuzzer's build is not optimised.
    tiny_models.WIDTH, tiny_models.LAYER_COUNT, tiny_models.HIDDEN_WIDTH = 4, 1, 16
    with tempfile.TemporaryDirectory() as directory:
        for name in tiny_models.TEXT_MODELS + tiny_models.IMAGE_MODELS:
            yield read_directory(tiny_models.save_model(Path(directory), name))


def make_hdf5_seeds():
    for path in sorted(RELEASED.glob("*/result.h5")):
        yield {"result.h5": path.read_bytes()}
    for path in sorted(RELEASED.glob("*/*library")):
        yield read_directory(path)
    for path in sorted(SAMPLES.glob("tables/*")):
        if path.suffix in (".h5", ".h5ad", ".mat") and path.name != "pandas.h5":
            yield {"dataset": path.read_bytes()}


def main(output_directory):
    seeds_by_reader = {
        "dataset": map(encode_seed, make_dataset_seeds()),
        "project": map(encode_seed, make_project_seeds()),
        "collection": map(join_members, make_collection_seeds()),
        "schema": map(join_members, make_schema_seeds()),
        "arrow": map(join_members, make_arrow_seeds()),
        "tokenizer": map(join_members, make_tokenizer_seeds()),
        "model": map(join_members, make_model_seeds()),
        "hdf5": map(join_members, make_hdf5_seeds()),
    }
    for reader, seeds in seeds_by_reader.items():
        (output_directory / reader).mkdir(parents=True)
        for index, seed in enumerate(seeds):
            (output_directory / reader / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
