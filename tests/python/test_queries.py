"""The top-level queries, their results, and the plots."""

import copy
import json
import math
import pickle
import subprocess
import sys
import typing

import numpy as np
import pandas as pd
import pytest
import taskscape
from taskscape._options import get_option_tables
from taskscape._table import _DTYPES


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def frames(tasks):
    """Two tables in which only the column q differs."""
    before = pd.DataFrame(tasks["a"][0], columns=list("pqrs")).assign(label=tasks["a"][1], id=range(90))
    after = pd.DataFrame(tasks["b"][0] - 1, columns=list("pqrs")).assign(label=tasks["b"][1], id=range(90))
    return before, after.assign(q=after.q + 5)


def run_typed_query(query, frames):
    before, after = frames
    return {
        "explain": lambda: taskscape.explain(before, after, method="both"),
        "shift": lambda: taskscape.shift(before, after, permutations=199),
        "rank": lambda: taskscape.rank([before, after], after.assign(p=after.p + 0.5), resamples=3),
        "order": lambda: taskscape.order({"a": before, "b": after, "c": after.assign(p=after.p + 9)}),
        "audit": lambda: taskscape.audit(pd.concat([before, before[:2]]), after),
        "select": lambda: taskscape.select([before, after], after.assign(p=after.p + 0.5), 30),
    }[query]()


@pytest.fixture(params=["explain", "shift", "rank", "order", "audit", "select"])
def query_result(request, frames):
    return run_typed_query(request.param, frames)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("explain a.npz b.npz", lambda: taskscape.explain("a.npz", "b.npz")),
        ("explain a.npz b.npz --method both", lambda: taskscape.explain("a.npz", "b.npz", method="both")),
        ("shift a.npz b.npz --level 0.1", lambda: taskscape.shift("a.npz", "b.npz", level=0.1)),
        ("rank a.npz b.npz --target c.npz", lambda: taskscape.rank(["a.npz", "b.npz"], "c.npz")),
        ("audit a.npz --reference b.npz", lambda: taskscape.audit("a.npz", "b.npz")),
        ("select a.npz b.npz --target c.npz --count 9", lambda: taskscape.select(["a.npz", "b.npz"], "c.npz", 9)),
        ("order a.npz c.npz --method mmd", lambda: taskscape.order({"a": "a.npz", "c": "c.npz"}, method="mmd")),
    ],
)
def test_query_equals_the_command_line_json(tasks, words, call):
    for name, (x, y) in tasks.items():
        np.savez(name, x=x, y=y)
    expected = json.loads(subprocess.check_output(["taskscape-cli", *words.split(), "--json"]))
    result = call()
    assert list(result.keys()) == list(expected)
    # The command line records absolute paths.
    assert json.loads(json.dumps(result)) | {"provenance": ""} == expected | {"provenance": ""}


def test_otdd_is_the_plain_distance_unless_squared_is_set(tasks):
    x, y = tasks["a"]
    # A translation by 1 in 4 features costs 4 in the features, and 4 between the class means.
    assert taskscape.otdd((x, y), (x + 1, y), squared=True) == pytest.approx(8)
    assert taskscape.otdd((x, y), (x + 1, y)) == pytest.approx(math.sqrt(8))
    assert taskscape.explain((x, y), (x + 1, y)).otdd == pytest.approx(math.sqrt(8))
    with pytest.warns(taskscape.DataWarning, match="no labels") as caught:
        assert taskscape.otdd(x, x + 1) == pytest.approx(2)
    assert caught[0].filename == __file__


def test_shift_names_the_column_and_computes_no_distance(frames, tmp_path):
    result = taskscape.shift(*frames)
    assert result.shifted is True
    assert result.columns.column[result.columns.shifted].tolist() == ["q"]
    assert result.to_frame().set_index("column").p["q"] == result.columns.p.min() < 0.05
    assert result.untested.column.tolist() == ["id"]
    assert not [path for path in (tmp_path / "TASKSCAPE_CACHE_DIR").rglob("*") if path.is_file()]
    taskscape.explain(*frames)
    assert [path for path in (tmp_path / "TASKSCAPE_CACHE_DIR").rglob("*") if path.is_file()]


def test_rank_takes_a_dictionary_a_list_or_a_name(tasks):
    x, y = tasks["a"]
    near, shuffled = (tasks["b"][0] - 1, y), (x + 0.01, np.random.default_rng(0).permutation(y))
    result = taskscape.rank({"shuffled": shuffled, "target": near}, (x, y), resamples=3)
    assert (result.recommended, result.target) == ("target", "target 2")
    assert result["sources"][0]["wins"] == result.sources.wins[0] == result.sources[0]["wins"]
    assert taskscape.rank([shuffled, near], (x, y), resamples=3).recommended == "source 1"
    assert taskscape.rank({"a": (x, y), 7: near}, "a", resamples=3).recommended == "7"
    unlabelled = taskscape.rank([near[0]], x, resamples=3)
    assert (unlabelled.recommended, unlabelled["chance"], math.isnan(unlabelled.chance)) == (None, None, True)


def test_matches_index_the_inputs(tasks):
    (x, y), (other_x, _) = tasks["a"], tasks["b"]
    result = taskscape.explain(tasks["a"], tasks["b"], names=("mine", "theirs"))
    matches = result.matches
    costs = ((x[matches.first_row] - other_x[matches.second_row]) ** 2).sum(axis=1)
    np.testing.assert_allclose(matches.feature_cost, costs, rtol=1e-5)
    assert matches.mass @ (costs + matches.label_cost) == pytest.approx(result.otdd_squared)
    assert matches.first_class.tolist() == [str(label) for label in y[matches.first_row]]
    assert (result.first, len(matches[matches.first_class == "0"]), list(matches)) == ("mine", 30, result["matches"])
    assert "first_row" in repr(matches)
    assert matches._repr_html_().count("<tr>") == 11
    assert (len(result.columns), result.columns.cost.dtype) == (0, np.float64)


def test_wte_error_sums_to_the_difference(tasks):
    options = {"mds_dimensions": 1, "reference_size": 20}
    result = taskscape.explain(tasks["a"], tasks["c"], method="both", **options)
    compared = taskscape.compare({"a": tasks["a"], "c": tasks["c"]}, **options)
    assert list(result["wte_error"]) == ["label_embedding", "reference_matching", "averaging"]
    difference = compared.wte_squared[0, 1] - compared.otdd_squared[0, 1]
    assert sum(result["wte_error"].values()) == pytest.approx(difference, abs=1e-10 * result.otdd_squared)
    assert result.wte_error.reference_matching > 0 > result.wte_error.averaging
    assert result.wte_error_by_class.label_embedding.sum() == pytest.approx(result.wte_error.label_embedding)
    without = taskscape.explain(tasks["a"], tasks["c"])
    assert (without.wte_error, len(without.wte_error_by_class), math.isnan(without.wte_squared)) == (None, 0, True)


def test_annotations_match_the_report(query_result):
    annotations = {key: kind for key, kind in typing.get_type_hints(type(query_result)).items() if key[0] != "_"}
    assert annotations.keys() == query_result.keys(), "Update _result_types.py."
    for key, kind in annotations.items():
        value = getattr(query_result, key)
        assert isinstance(value, typing.get_origin(kind) if key in ("diagnostics", "counts") else kind), key
        if isinstance(value, taskscape.Table):
            columns = typing.get_type_hints(kind)
            assert columns.keys() == set(value.column_names) - {"class", "from"}, "Update _result_types.py."
            for name, column_type in columns.items():
                assert value[name].dtype == _DTYPES.get(column_type, value[name].dtype), (key, name)
            assert query_result.to_frame(key).shape == pd.DataFrame(query_result[key], columns=value.column_names).shape


def test_result_survives_pickling_with_its_plot(query_result):
    for restored in (pickle.loads(pickle.dumps(query_result)), copy.deepcopy(query_result)):
        assert (type(restored), restored, repr(restored)) == (type(query_result), query_result, repr(query_result))
        assert restored.to_frame().equals(query_result.to_frame())
    assert restored.verdict[:15] in restored._repr_html_()
    assert "id (identifier)" in restored._repr_html_()
    assert len(list_titles(restored.plot())) >= 2


def list_titles(figure):
    figure.canvas.draw()
    return [title for axes in figure.axes if (title := axes.get_title("left"))]


def test_plot_draws_the_reported_numbers(frames):
    result = taskscape.shift(*(frame.rename(columns={"q": r"$\q$"}) for frame in frames))
    figure = result.plot()
    assert list_titles(figure) == ["Columns", "Label shift", "Class-conditional shift", "Worst samples"]
    assert figure.axes[0].patches[0].get_width() == result.columns.effect.max()
    assert figure.axes[0].get_yticklabels()[0].get_text() == r"\$\q\$"


def test_compare_result_has_keys_a_frame_and_a_plot(tasks):
    result = taskscape.compare(tasks)
    assert dict(result) == result.to_dict()
    assert "otdd" in result
    assert result["otdd"]["squared"] == result.to_frame("otdd").to_numpy().tolist()
    pairs = result.to_frame().set_index(["source", "target"])
    assert (list(pairs), len(pairs)) == (["wte_squared", "otdd_squared"], 6)
    assert pairs.otdd_squared["c", "a"] == result.otdd_squared[2, 0]
    figure = result.plot()
    assert list_titles(figure) == ["WTE²", "OTDD²"]
    drawn = [axes.images[0].get_array() for axes in figure.axes if axes.images]
    np.testing.assert_array_equal(drawn, [result.wte_squared, result.otdd_squared])


@pytest.mark.parametrize("view", sorted(get_option_tables()["views"].keys() - {"training", "walk"}))
def test_every_view_is_drawn(tasks, view):
    assert list_titles(taskscape.compare(tasks).plot(view))


def test_missing_optional_library_is_named(tasks, monkeypatch):
    result = taskscape.explain(tasks["a"], tasks["b"])
    for module, method in (("matplotlib.pyplot", result.plot), ("pandas", result.to_frame)):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ImportError, match=f"pip install {module.split('.')[0]}$"):
            method()
