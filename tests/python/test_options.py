"""The keyword parameters that are generated from the core's option tables."""

import inspect
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import taskscape
from taskscape._options import get_option_tables

TABLES = get_option_tables()


def test_generated_files_are_current(root):
    subprocess.run([sys.executable, root / "app/python/generate_api.py", "--check"], check=True)


@pytest.mark.parametrize("function", [taskscape.compare, taskscape.inspect, taskscape.Library.create])
def test_every_option_is_a_documented_parameter(function):
    parameters = inspect.signature(function).parameters
    for name, option in (TABLES["run"] | TABLES["reading"]).items():
        assert name in parameters
        assert option["help"].rstrip(".") in " ".join(function.__doc__.split())
    assert typing.get_args(parameters["label_distance"].annotation) == ("gaussian", "diagonal", "means", "exact")
    assert (parameters["label_distance"].default, parameters["samples"].default) == ("gaussian", 10_000)


@pytest.mark.parametrize("query", TABLES["queries"])
def test_every_query_is_a_function_and_a_method(query):
    options = TABLES["queries"][query]["options"].keys()
    assert inspect.signature(getattr(taskscape.Result, query)).parameters.keys() == {"self", *options}
    assert inspect.signature(getattr(taskscape, query)).parameters.keys() >= options - {"pair", "task"}
    assert query in taskscape.__all__


def test_mypy_checks_options_and_attributes(root):
    Path("user.py").write_text("""import taskscape
result = taskscape.shift("a.csv", "b.csv", level=0.01, exclude=["id"], missing="drop")
p: float = result.p + result.columns.p.min() + taskscape.otdd("a.csv", "b.csv", squared=True)
name: str | None = taskscape.compare({}, ["otdd", "mmd"], None).rank("a", resamples=5).recommended
taskscape.shift("a.csv", "b.csv", missing="dorp")
taskscape.shift("a.csv", "b.csv", levle=0.01)
taskscape.compare({}).order(method="typo")
result.shifetd
""")
    # Following these libraries would take far longer than the check itself.
    Path("mypy.ini").write_text(
        f"[mypy]\nmypy_path = {root / 'app/python'}\nignore_missing_imports = True\nfollow_imports = silent\n"
        "[mypy-matplotlib.*,pandas.*,pyarrow.*,numpy.*]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    report = subprocess.run([sys.executable, "-m", "mypy", "user.py"], capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["5", "6", "7", "8"], report


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: taskscape.otdd(t["a"], t["b"], lable_weight=2), r"otdd\(\) .*Did you mean label_weight\?"),
        (lambda t: taskscape.shift(t["a"], t["b"], permutation=99), r"Did you mean permutations\?"),
        (lambda t: taskscape.shift(t["a"], t["b"], epsilon=1), r'shift\(\) has no option "epsilon"'),
        (lambda t: taskscape.shift(t["a"], t["b"], level=2), "level cannot be .* from 0 to 1"),
        (lambda t: taskscape.inspect(t, reading={"label_colum": 0}), r"Did you mean label_column\?"),
        (lambda t: taskscape.inspect(t, reading={"bins": 2}, bins=3), "one value as a keyword"),
        (lambda t: taskscape.Library("library").create(t, sed=1), r"Did you mean seed\?"),
        (lambda t: taskscape.compare(t, label_distance="best"), "option label_distance cannot be"),
        (lambda t: taskscape.compare(t).rank(keep_togther="id"), r"Did you mean keep_together\?"),
        (lambda t: taskscape.compare(t).order(method="typo"), 'no method "typo"'),
        (lambda t: taskscape.compare(t).order(method="mmd"), "mmd was not computed"),
        (lambda t: taskscape.compare(t).answer("oder"), r"Did you mean order\?"),
        (lambda t: taskscape.compare(t).to_frame("mmd"), 'no method "mmd". Use one of wte, otdd'),
        (lambda t: taskscape.compare(t).plot("map"), r"Did you mean maps\?"),
        (lambda t: taskscape.rank(t, "d"), 'named "d". Use one of a, b, c'),
        (lambda t: taskscape.order(t, method="typo"), 'no method "typo"'),
        (lambda t: taskscape.explain(t["a"], t["b"], names=("a", "a")), "two different names"),
    ],
)
def test_bad_option_is_an_input_error(tasks, call, message):
    with pytest.raises(taskscape.InputError, match=message):
        call(tasks)


def test_bad_option_is_rejected_before_the_input_is_read(tasks):
    batches = iter([tasks["a"]])
    with pytest.raises(taskscape.InputError, match="permutations"):
        taskscape.shift(batches, tasks["b"], permutations=1)
    assert len(list(batches)) == 1


def test_keyword_overrides_the_preset_even_with_the_usual_default(tasks):
    def compute_squared(**options):
        return taskscape.otdd(tasks["a"], tasks["b"], squared=True, **options)

    assert compute_squared(preset="otdd", cost="whole", divisor="n") == compute_squared()
    assert compute_squared(preset="otdd", divisor="n") == pytest.approx(compute_squared() / 2)


def test_reading_options_are_keywords_or_a_dictionary(tasks):
    frames = {
        name: pd.DataFrame(x, columns=list("pqrs")).assign(grade=y, noise=np.arange(90.0) ** 0.5 * len(name))
        for name, (x, y) in {"a": tasks["a"], "bb": tasks["b"]}.items()
    }
    options = {"label_column": "grade", "exclude": pd.Index(["noise"])}
    expected = pytest.approx(taskscape.otdd(tasks["a"], tasks["b"], squared=True))
    assert taskscape.compare(frames, scale="none", **options).otdd_squared[0, 1] == expected
    assert taskscape.compare(frames, scale="none", reading=options).otdd_squared[0, 1] == expected


def test_message_spells_a_query_option_as_a_keyword(tasks):
    Path("results.csv").write_text("source,target,p,q\na,b,1,2\nb,c,2,3\na,c,3,1\n")
    with pytest.raises(taskscape.InputError, match=r" value=\.\.\."):
        taskscape.predict(tasks, "results.csv")
    assert taskscape.predict(tasks, Path("results.csv"), value="p").pairs == 3
