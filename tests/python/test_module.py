import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import taskscape
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def test_it_gives_the_command_lines_numbers(tasks):
    for name, (x, y) in tasks.items():
        np.savez(name, x=x, y=y)
    words = ["taskscape-cli", "compare", "a.npz", "b.npz", "c.npz", "--json", "--no-cache", "--label-weight", "2"]
    printed = json.loads(subprocess.check_output(words))
    result = taskscape.compare(tasks, method="both", samples=None, label_weight=2)
    assert result.tasks == printed["tasks"] == ["a", "b", "c"]
    assert result.otdd_squared.tolist() == printed["otdd"]["squared"]
    assert result.wte_squared.tolist() == printed["wte"]["squared"]
    assert result.label_squared.tolist() == printed["labels"]["squared"]
    assert result.matrix("mmd") is None
    assert result.ranking("c") == ["b", "a"]
    assert taskscape.compare({"a": "a.npz", "b": tasks["a"]}).otdd_squared[0, 1] == 0


class Tensor:
    """What is used of PyTorch's."""

    def __init__(self, values):
        self.values = values

    def detach(self):
        return self

    def cpu(self):
        return self.values


@pytest.mark.parametrize(
    "form",
    [
        lambda x, y: (np.asfortranarray(x), y.astype(np.float32)),
        lambda x, y: (np.repeat(x, 2, axis=1)[:, ::2], y[:, None]),
        lambda x, y: (x.astype(">f8")[::-1], np.eye(3)[y[::-1]]),
        lambda x, y: [x.tolist(), [f"class {label}" for label in y]],
        lambda x, y: (Tensor(x), Tensor(y)),
        lambda x, y: {"features": x, "labels": y.astype(object)},
        lambda x, y: (pd.DataFrame(x).iloc[:, ::-1], y),
        lambda x, y: (pd.DataFrame(x), pd.Series(y).astype("category")),
        lambda x, y: (pd.DataFrame(x, columns=list("pqrs")), pd.Series(y.astype(str))),
        lambda x, y: pd.DataFrame(x, columns=list("pqrs")).assign(label=y.astype(str)).convert_dtypes(),
    ],
)
def test_every_form_of_a_task_is_the_same_task(tasks, form):
    expected = taskscape.compare(tasks, "otdd").otdd_squared
    found = taskscape.compare({name: form(*task) for name, task in tasks.items()}, "otdd", scale="none").otdd_squared
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_frames_match_by_column_name_and_drop_missing_values_on_request(tasks):
    x, y = tasks["a"]
    frame = pd.DataFrame(x, columns=list("pqrs")).assign(label=y)
    gappy = pd.concat([frame, frame[:1].assign(q=None)]).convert_dtypes()[["label", "s", "r", "q", "p"]]
    result = taskscape.compare({"whole": frame, "gappy": gappy}, missing="drop")
    assert result.otdd_squared[0, 1] == 0
    assert any("gappy" in note for note in result.notes)


def test_what_would_mislead_in_a_frame_is_left_out_or_refused(tasks):
    x, y = tasks["a"]
    frame = pd.DataFrame(x, columns=list("pqrs"))
    busy = frame.assign(label=y, day=pd.date_range("2020", periods=90))
    result = taskscape.compare({"plain": (frame, pd.cut(y, 3)), "busy": (busy, pd.DataFrame(y.astype(str)))})
    assert result.otdd_squared[0, 1] == 0
    (unused,) = result.diagnostics
    assert (unused.code, unused.option, unused.tasks, unused.columns) == (
        "unused-columns",
        "role",
        ["busy"],
        ["label", "day"],
    )
    assert "day (time). To change a column's role, use role=...." in result.notes[0]
    assert taskscape.compare({"a": (x, [np.nan, *y[1:].astype(str)])}).label_names == ["a/0", "a/1", "a/2"]
    assert taskscape.transport(frame, frame[list("srqp")]).cost == 0
    with pytest.raises(taskscape.InputError, match="two orders"):
        taskscape.compare({"a": (frame[::-1], pd.Series(y))})


@pytest.mark.parametrize("shape", [(1, 3), (65, 130), (200, 9, 8), (4100, 70)])
@pytest.mark.parametrize("kind", [np.uint8, np.float32, np.float64])
def test_fortran_order_gives_the_same_rows(shape, kind):
    x = np.random.default_rng(0).integers(0, 256, shape).astype(kind)
    plan = taskscape.transport(np.asfortranarray(x), x)
    assert plan.cost == 0
    assert (plan.sources == plan.targets).all()


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array])
@pytest.mark.parametrize("kind", [np.uint8, np.int64, np.float32, bool])
def test_a_sparse_matrix_is_its_dense_form(tasks, form, kind):
    dense = {name: (np.maximum(3 * x, 0).astype(kind), y) for name, (x, y) in tasks.items()}
    sparse = {name: (form(x), y) for name, (x, y) in dense.items()}
    np.testing.assert_allclose(taskscape.compare(sparse).otdd_squared, taskscape.compare(dense).otdd_squared, 5e-5)


def test_a_sparse_matrix_is_dense_only_in_its_sampled_rows():
    rows, width = 2_000_000, 20_000
    x = scipy.sparse.csr_array((np.ones(rows), np.arange(rows) % width, np.arange(rows + 1)), (rows, width))
    result = taskscape.compare({"a": (x, np.arange(rows) % 2), "b": (3 * x, np.arange(rows) % 2)}, "wasserstein", 20)
    assert 4 <= result.matrix("wasserstein")[0, 1] <= 10


def test_rows_with_no_label_are_dropped_on_request(tasks):
    x, y = tasks["a"]
    result = taskscape.compare({"a": (np.vstack([x[:1] + 50, x]), [np.nan, *y]), "b": (x, y)}, missing="drop")
    assert result.otdd_squared[0, 1] == 0
    assert "a: Left out 1 row with no label." in result.notes


def test_a_masked_cell_is_a_gap(tasks):
    x, y = tasks["a"]
    masked = np.ma.masked_equal(np.vstack([x, np.full(x.shape[1], -9999)]), -9999)
    pair = {"a": (masked, [*y, 0]), "b": (x, y)}
    assert taskscape.compare(pair, "otdd", missing="drop").otdd_squared[0, 1] == 0
    with pytest.raises(taskscape.InputError, match="not finite"):
        taskscape.transport(masked, x)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (0, 255), (-0.42, 2.82)])
@pytest.mark.parametrize("noise", [0.05, 0.3, 1])
def test_noise_does_not_change_the_range_of_images(low, high, noise):
    random = np.random.default_rng(0)
    clean = random.integers(0, 2, (2, 40, 40)) * random.integers(250, 256, (2, 40, 40)) / 255
    noisy = clean + noise * random.normal(size=clean.shape)
    pair = {name: low + (high - low) * images for name, images in (("clean", clean), ("noisy", noisy))}
    result = taskscape.compare(pair, "wasserstein")
    assert result.matrix("wasserstein")[0, 1] == pytest.approx(((noisy - clean) ** 2).sum() / 2, 1e-5)
    assert any("rescaled" in note for note in result.notes) == (low < 0)


def test_embeddings_with_three_axes_keep_their_values():
    x = np.random.default_rng(0).normal(size=(30, 10, 8))
    result = taskscape.compare({"a": x, "b": x + 1, "c": 5 * x}, "wasserstein")
    assert result.matrix("wasserstein")[0, 1] == pytest.approx(80)


def test_what_is_not_used_is_said(tasks):
    x, y = tasks["a"]
    assert "weights are not used" in taskscape.compare({"a": {"x": x, "y": y, "weights": y + 1.0}}).notes[0]
    with pytest.warns(taskscape.DataWarning, match="a: Not used as features: id"):
        taskscape.Library("library").create({"a": pd.DataFrame({"id": range(90), "size": x[:, 0], "label": y})})


def test_list_columns_are_vectors_or_tags(tasks):
    x, y = tasks["a"]
    tags = [[["cat", "dog"], ["dog", "cat"], ["emu"]][label] for label in y]
    frame = pd.DataFrame({"vector": [None, *x[1:]], "size": x[:, 0], "zone": y, "labels": tags})
    (read,) = taskscape.inspect({"a": frame}, reading={"role": {"zone": "categorical"}})["inputs"]
    assert read["roles"] == {"vector": "vector", "size": "numeric", "zone": "categorical", "labels": "label"}
    blank, absent = (frame.assign(colour=["red", empty] * 45) for empty in ("", None))
    assert taskscape.compare({"a": blank, "b": absent}, "otdd").otdd_squared[0, 1] == 0
    assert (read["rows"], read["label_kind"], read["class_names"]) == (90, "multi-label", ["cat", "dog", "emu"])


@pytest.mark.parametrize("make_task", [lambda x, _: x, lambda x, y: (x, 0.1 + np.eye(3)[y])])
def test_task_without_usable_labels_is_compared_without_them(tasks, make_task):
    result = taskscape.compare({"a": tasks["a"], "b": make_task(*tasks["b"])}, ["otdd", "wasserstein"])
    assert result.otdd_squared[0, 1] == pytest.approx(result.matrix("wasserstein")[0, 1], 1e-9)
    assert result.diagnostics[0].code == "no-labels"


def test_a_result_survives_pickling(tasks):
    result = taskscape.compare(tasks)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_large_array_is_sampled_where_it_lies():
    script = """
import resource, numpy as np, taskscape
x, y = np.full((400_000, 128), 0.5, np.float32), np.arange(400_000) % 4
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
taskscape.compare({"a": (x, y), "b": (x[::-1][:50], y[:50])}, samples=200)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / x.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.5


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x, y: (x, y[:-1]), {}, "90 rows but"),
        (lambda x, y: (x[:, :3], y), {}, "3 features"),
        (lambda x, y: (np.where(x > 3, np.nan, x), y), {}, 'row .* missing="drop" leaves out'),
        (lambda x, y: (x, np.where(y == 1, np.nan, y)), {}, r'label of row 1 .* with missing="drop"\.'),
        (lambda x, y: (x, np.arange(len(y)) % 4 - 1), {}, 'with minus_one="class", or'),
        (lambda x, y: (x, y), {"reading": {"shape": "3x3"}}, r"Correct shape=\.\.\."),
        (lambda x, y: (x.astype(complex), y), {}, "real numbers"),
        (lambda x, y: (x[:0], y[:0]), {}, "no samples"),
        (lambda x, y: x, {"method": "forward"}, "has no labels, which training needs"),
        (lambda x, y: (x, y, y), {}, "3 parts"),
        (lambda x, y: (x, y), {"sample": 3}, 'no option "sample"'),
        (lambda x, y: (x, y), {"method": "best"}, 'no method "best"'),
        (lambda x, y: (x, y), {"target": "z"}, "not among the tasks"),
    ],
)
def test_bad_input_is_a_value_error_that_says_why(tasks, change, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        taskscape.compare({"a": tasks["a"], "b": change(*tasks["b"])}, **options)
    assert caught.type is taskscape.InputError


def test_a_result_is_saved_and_never_over_a_dataset(tasks):
    result = taskscape.compare(tasks)
    result.save("run.h5")
    assert taskscape.load("run.h5").to_dict() == result.to_dict()
    np.savez("mine", x=tasks["a"][0], y=tasks["a"][1])
    with pytest.raises(taskscape.InputError, match="would destroy it"):
        result.save("mine.npz")


def test_show_hands_the_app_a_result_that_lasts_as_long_as_the_app(tmp_path, monkeypatch):
    os.mkfifo("go")
    for name in ("taskscape", "taskscape-cli"):
        (tmp_path / name).write_text('#!/bin/sh\nread -r _ < go; cp "$1" shown.h5; echo "$1"\n')
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    script = "import taskscape; taskscape.compare({'a': ([[0], [1]], [0, 1]), 'b': ([[2], [3]], [0, 1])}).show()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as python:
        assert python.wait() == 0
        (tmp_path / "go").write_text("\n")
        # The pipe closes when the last process that holds it has ended.
        shown = python.stdout.read().strip()
    assert taskscape.load("shown.h5").tasks == ["a", "b"]
    assert not os.path.exists(os.path.dirname(shown))


def test_names_stay_text_in_a_notebook(tasks):
    result = taskscape.compare({"<script>é": tasks["a"], "b": tasks["b"]})
    for html in (result._repr_html_(), result.explain()._repr_html_()):
        assert "<script" not in html
        assert "&#60;script&#62;é" in html
    assert result._repr_html_().count('<td style="background') == 8
    assert "OTDD²" in repr(result)


def test_the_questions_are_answered(tasks):
    result = taskscape.compare({**tasks, "like a": (tasks["a"][0] + 0.01, tasks["a"][1])})
    ranked = result.rank("like a", resamples=4)
    assert (ranked["nearest"], ranked["sources"][-1]["task"]) == ("b", "a")
    assert "Near-copies of the target do not count: a" in ranked["verdict"]
    assert result.shift("a", "c", permutations=99)["shifted"]
    assert not result.shift("a", "like a", permutations=99)["shifted"]
    order = result.order(first="c", resamples=0)
    assert [step["task"] for step in order["order"]] == ["c", "b", "like a", "a"]
    assert pickle.loads(pickle.dumps(order)) == order


def test_a_library_ranks_a_guest_without_keeping_it(tasks):
    library = taskscape.Library("library").create({name: tasks[name] for name in "ab"})
    library.add({"c": tasks["c"]})
    assert library.rank((tasks["c"][0] - 0.1, tasks["c"][1])).ranking() == ["c", "b", "a"]
    assert library.rank("c").ranking() == ["b", "a"]
    library.remove("a")
    library.refit()
    assert library.info()["tasks"] == library.compare("wte").tasks == ["b", "c"]


@pytest.mark.parametrize("seed", range(5))
def test_transport_is_optimal_and_proves_it(seed):
    random = np.random.default_rng(seed)
    x, z = random.integers(256, size=(2, 40, 3), dtype=np.uint8)
    costs = cdist(x, z, "sqeuclidean")
    assert taskscape.transport(x, z).cost == pytest.approx(costs[linear_sum_assignment(costs)].mean(), rel=1e-12)
    weights = random.random(25) + 0.1
    plan = taskscape.transport(x[:25] / 1.0, z, weights)
    np.testing.assert_allclose(np.bincount(plan.sources, plan.masses), weights / weights.sum())
    assert plan.cost == pytest.approx(plan.masses @ costs[plan.sources, plan.targets])
    assert plan.cost == pytest.approx(plan.source_duals @ weights / weights.sum() + plan.target_duals.mean())
    assert (plan.source_duals[:, None] + plan.target_duals <= costs[:25] + 1e-6).all()


def test_a_long_run_shows_progress_lets_threads_run_and_obeys_ctrl_c(tasks, monkeypatch):
    shown = threading.Event()
    lines = []
    monkeypatch.setattr(sys.stderr, "write", lambda text: (lines.append(text), shown.set()))
    threading.Thread(target=lambda: shown.wait(60) and os.kill(os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        taskscape.compare(tasks, "sliced", projections=100_000_000)
    assert "Sliced OTDD" in lines[0]
    assert taskscape.compare(tasks).otdd_squared[0, 1] > 0


def distance_of(tasks):
    return taskscape.compare(tasks, cache=False).otdd_squared[0, 1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_children_get_the_same_number(tasks):
    expected = distance_of(tasks)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(distance_of, [tasks] * 9)) == [expected] * 9
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(distance_of, [tasks] * 4).get(120) == [expected] * 4


@pytest.mark.parametrize("imports", ["taskscape, sklearn.cluster", "sklearn.cluster, taskscape"])
def test_it_shares_a_process_with_scikit_learn_and_no_qt(imports):
    script = f"""
import {imports}, numpy as np
x = np.random.default_rng(0).normal(size=(300, 20))
for _ in range(2):
    y = sklearn.cluster.KMeans(3, n_init=1, random_state=0).fit_predict(x)
    assert abs(taskscape.compare({{"a": (x, y), "b": (x + 1, y)}}, cache=False).otdd_squared[0, 1] - 40) < 1e-3
assert "libQt" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
