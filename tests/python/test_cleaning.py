"""The files that audit and select write, and their results in Python."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import taskscape


def run_command(line):
    return subprocess.run(["taskscape-cli", *line.split()], capture_output=True, text=True, check=False)


def draw_frame(seed, row_count):
    y = np.arange(row_count) % 3
    x = np.random.default_rng(seed).normal(size=(row_count, 5)) + 12 * np.eye(5)[y]
    return pd.DataFrame(x.round(4), columns=list("pqrst")).assign(label=np.array(["cat", "dog", "=eel"])[y])


@pytest.fixture
def train():
    """Row 10 has a wrong label, row 63 repeats row 3, and row 41 is row 2 of test.csv."""
    frame, test = draw_frame(0, 300), draw_frame(1, 90)
    frame.loc[10, "label"] = "cat"
    frame.loc[63], frame.loc[41] = frame.loc[3], test.loc[2]
    frame.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return frame


def test_audit_lists_every_row_and_saves_the_kept_ones(train):
    done = run_command("audit train.csv --reference test.csv --json --scores scores.csv --output clean.parquet")
    rows = json.loads(done.stdout)["rows"]
    assert {len(column) for column in rows.values()} == {300}
    assert (np.argmax(rows["label_score"]), rows["suggested_label"][10]) == (10, "dog")
    assert {row: twin for row, twin in enumerate(rows["duplicate_of"]) if twin is not None} == {63: 3}
    assert {row: twin for row, twin in enumerate(rows["leak_of"]) if twin is not None} == {41: 2}

    scores = pd.read_csv("scores.csv")
    assert scores.outlier_score.tolist() == pytest.approx(rows["outlier_score"], rel=1e-12)
    assert scores.label[2] == "'=eel"
    clean = pd.read_parquet("clean.parquet")
    assert clean.source_row.tolist() == np.flatnonzero(rows["keep"]).tolist()
    assert not {10, 41, 63} & set(clean.source_row)
    assert clean[train.columns].to_numpy().tolist() == train[rows["keep"]].to_numpy().tolist()


def test_remove_names_the_kinds_that_are_dropped(train):
    result = taskscape.audit(train, "test.csv", remove=["leak", "duplicate"])
    assert np.flatnonzero(~result.rows.keep).tolist() == [41, 63]
    assert result.counts["label"] == 1
    assert result.to_frame().label_flag.sum() == 1
    assert taskscape.audit(train).rows.leak_of.tolist() == [None] * 300


def test_iterable_is_audited_beyond_the_default_sample():
    random = np.random.default_rng(2)
    batches = ((random.normal(size=(500, 2)), np.arange(500) % 2) for _ in range(21))
    assert np.isfinite(taskscape.audit(batches).rows.outlier_score).sum() == 10500


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit train.csv --output train.csv", "train.csv"),
        ("audit train.csv --reference test.csv --output test.csv", "test.csv"),
        ("audit train.csv --reference test.csv --scores test.csv", "test.csv"),
        ("audit train.csv --scores out.csv --output out.csv", "both name"),
        ("audit train.csv --reference train.csv", "its own reference"),
        ("audit train.csv test.csv", "--reference"),
        ("audit train.csv --remove noise", "duplicate"),
        ("select train.csv --target test.csv --output test.csv", "test.csv"),
        ("select train.csv --target test.csv --count 301", "300 rows"),
        ("select train.csv", "at least one other task"),
    ],
)
def test_bad_request_is_refused_and_changes_no_file(train, line, message):
    before = {path: path.read_bytes() for path in Path().glob("*.csv")}
    done = run_command(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert {path: path.read_bytes() for path in Path().glob("*.csv")} == before


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("audit.csv", "audit audit.csv"),
        ("labels.csv", "compare labels.csv test.csv"),
        ("explain.csv", "explain test.csv explain.csv"),
    ],
)
def test_figures_do_not_replace_an_input(train, name, line):
    train.to_csv(name, index=False)
    before = Path(name).read_bytes()
    done = run_command(f"{line} --figures .")
    assert (done.returncode, Path(name).read_bytes()) == (2, before)
    assert "would replace an input" in done.stderr


def test_figure_of_text_shows_the_flagged_rows():
    texts = [f"sentence number {word} about {word * 7919}" for word in range(60)]
    pd.DataFrame({"text": [*texts, texts[4]], "label": np.arange(61) % 2}).to_csv("text.csv", index=False)
    assert run_command("audit text.csv --encoder hashed --figures out --format svg").returncode == 0
    assert "row 60, ≈ 4" in Path("out/audit.svg").read_text()


def test_copies_are_found_among_wide_sparse_rows():
    random = np.random.default_rng(4)
    lines = [
        f"{row % 2} " + " ".join(f"{1 + column}:1" for column in sorted(random.choice(50000, 5, replace=False)))
        for row in range(400)
    ]
    Path("train.svm").write_text("\n".join([*lines[:300], lines[7], lines[350]]) + "\n")
    Path("test.svm").write_text("\n".join(lines[300:]) + "\n")
    result = taskscape.audit("train.svm", "test.svm")
    assert (result.rows.duplicate_of[300], result.rows.leak_of[301]) == (7, 50)
    assert (result.counts["duplicate"], result.counts["leak"]) == (1, 1)


def test_select_saves_the_rows_that_it_lists(train):
    sources = {"train": train, "more": draw_frame(3, 120)}
    sources["more"].to_csv("more.csv", index=False)
    done = run_command("select train.csv more.csv --target test.csv --count 60 --json --output chosen.parquet")
    selected = json.loads(done.stdout)["selected"]
    saved = pd.read_parquet("chosen.parquet")
    assert [(row["task"], row["row"]) for row in selected] == list(
        zip(saved.source_task, saved.source_row, strict=True)
    )
    assert set(saved.source_task) == set(sources)
    assert saved[train.columns].to_numpy().tolist() == [
        sources[row["task"]].loc[row["row"]].tolist() for row in selected
    ]
    assert saved.label.value_counts().tolist() == [20, 20, 20]
