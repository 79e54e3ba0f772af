"""Random mixed-type tables, written in every format and dialect, against an independent encoding."""

import numpy as np
import pandas as pd
import pytest
import taskscape
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

MEASUREMENTS = ["income", "click rate", "height", "dose"]
CATEGORIES = {"city": ["Oslo", "Rome", "São Paulo", "Lima, north"], "device": ["phone", "tablet", 'a 5" screen']}
STRAY_TEXTS = ["<0.5", "pending", "see note"]


def make_frame(random, row_count, names, first_id):
    """Returns the table and, for each column, its expected role."""
    columns = {"label": random.choice(["cat", "dog", "sea lion"], row_count)}
    roles = {"label": "label"}
    for name in names:
        if name in MEASUREMENTS:
            values = random.normal(3 + random.random(), 1, row_count).round(4) + 1e-5
            values[random.random(row_count) < random.choice([0, 0.2])] = np.nan
            columns[name], roles[name] = values, "numeric"
        elif name in CATEGORIES:
            values = random.choice(CATEGORIES[name][: random.integers(2, 5)], row_count).astype(object)
            values[random.random(row_count) < random.choice([0, 0.1])] = None
            columns[name], roles[name] = values, "categorical"
        elif name == "record":
            columns[name], roles[name] = first_id + np.arange(row_count), "identifier"
        elif name == "seen":
            days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 400, row_count), "D")
            columns[name], roles[name] = (
                days.strftime(str(random.choice(["%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y"]))),
                "time",
            )
        else:
            columns[name], roles[name] = [f"a remark,\non row {first_id + row}" for row in range(row_count)], "text"
    return pd.DataFrame(columns), roles


def add_stray_cells(random, frame):
    """Text in place of up to two missing numbers, which must be read as missing."""
    frame = frame.copy()
    for name in frame.columns.intersection(MEASUREMENTS):
        if rows := list(frame.index[frame[name].isna()][:2]):
            frame[name] = frame[name].astype(object)
            frame.loc[rows, name] = random.choice(STRAY_TEXTS)
    return frame


# Each writer returns the number of lines that it added, besides the header and the rows.


def write_delimited(random, frame, path):
    separator, decimal = [(",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ",")][random.integers(5)]
    ending = random.choice(["\n", "\r\n"])
    frame = add_stray_cells(random, frame).map(
        lambda cell: repr(cell).replace(".", decimal) if isinstance(cell, float) and np.isfinite(cell) else cell
    )
    titles = ["Survey of 2024", "# exported on request"][: random.integers(3)]
    footers = ["Source: the authors"][: random.integers(2)]
    body = frame.to_csv(sep=separator, index=False, lineterminator=ending, na_rep=random.choice(["", "NA", "?"]))
    text = "".join(line + ending for line in titles) + body + "".join(line + ending for line in footers)
    path.write_bytes(text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16"])))
    return len(titles) + len(footers)


def write_json(random, frame, path):
    orient = random.choice(["records", "split"])
    add_stray_cells(random, frame).to_json(path, orient=orient, index=False, double_precision=15)
    return 0


def write_json_lines(random, frame, path):
    add_stray_cells(random, frame).to_json(path, orient="records", lines=True, double_precision=15)
    return 0


def write_xlsx(random, frame, path):
    title_count = random.integers(2)
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        add_stray_cells(random, frame).to_excel(writer, index=False, startrow=2 * title_count)
        if title_count:
            writer.sheets["Sheet1"]["A1"] = "Survey of 2024"
    return title_count


def write_parquet(random, frame, path):
    frame.to_parquet(path, index=False, row_group_size=int(random.integers(10, 100)))
    return 0


def write_feather(_random, frame, path):
    frame.to_feather(path)
    return 0


def write_arff(_random, frame, path):
    def quote(cell):
        return "'" + cell.replace("\n", " ") + "'" if isinstance(cell, str) else "?" if pd.isna(cell) else repr(cell)

    lines = ["% A comment, with a comma", "@relation survey"]
    for name, column in frame.items():
        nominal = "{" + ",".join(map(quote, column.dropna().unique())) + "}"
        kind = "numeric" if column.dtype.kind in "if" else nominal if name in [*CATEGORIES, "label"] else "string"
        lines.append(f"@attribute {quote(name)} {kind}")
    rows = [",".join(map(quote, row)) for row in frame.astype(object).itertuples(index=False)]
    path.write_text("\n".join([*lines, "@data", *rows]), encoding="utf-8")
    return 0


def write_orange(_random, frame, path):
    types = {"seen": "t", "remark": "s", "label": "d"} | dict.fromkeys(CATEGORIES, "d")
    header = [frame.columns, [types.get(name, "c") for name in frame], ["class" * (name == "label") for name in frame]]
    body = frame.to_csv(sep="\t", index=False, header=False, na_rep="?")
    path.write_text("".join("\t".join(line) + "\n" for line in header) + body, encoding="utf-8")
    return 0


WRITERS = {
    "csv": write_delimited,
    "txt": write_delimited,
    "json": write_json,
    "jsonl": write_json_lines,
    "xlsx": write_xlsx,
    "parquet": write_parquet,
    "feather": write_feather,
    "arff": write_arff,
    "tab": write_orange,
}


def compute_expected_distance(first, second):
    """The squared 2-Wasserstein distance between equal numbers of rows, under the documented defaults."""
    both = pd.concat([first, second])
    numbers = both[both.columns.intersection(MEASUREMENTS)]
    filled = numbers.fillna(numbers.mean())
    parts = [(filled - filled.mean()) / filled.std(ddof=0), numbers.isna()]
    parts += [pd.get_dummies(both[name], dummy_na=True) for name in both.columns.intersection(list(CATEGORIES))]
    rows = np.hstack([part.to_numpy(float) for part in parts])
    if "remark" in both:
        text = taskscape.embed(list(both["remark"]), "hashed").x.astype(float)
        rows = np.hstack([rows, text * np.sqrt(10 / text.var(0).sum())])
    costs = cdist(rows[: len(first)], rows[len(first) :], "sqeuclidean")
    return costs[linear_sum_assignment(costs)].mean()


@pytest.mark.parametrize("seed", range(30))
def test_distance_does_not_depend_on_format_or_unit(tmp_path, seed):
    random = np.random.default_rng(seed)
    optional = [*MEASUREMENTS[1:], *CATEGORIES, "record", "seen", "remark"]
    names = [MEASUREMENTS[0], *(name for name in optional if random.random() < 0.6)]
    row_count = int(random.integers(25, 150))
    (first, roles), (second, _) = (make_frame(random, row_count, names, first_id) for first_id in (1, 5000))
    options = {"method": ["otdd", "wasserstein"], "cache": False, "progress": False}
    options["encoder"] = "hashed" if "remark" in names else "auto"
    in_memory = taskscape.compare({"a": first, "b": second}, **options)
    assert in_memory.matrix("wasserstein")[0, 1] == pytest.approx(compute_expected_distance(first, second), 1e-9)

    for extension in WRITERS:
        units = {name: 10.0 ** random.integers(-4, 7) for name in names if name in MEASUREMENTS}
        paths, extra_line_counts = {}, []
        for name, frame, suffix in (("a", first, extension), ("b", second, random.choice(list(WRITERS)))):
            rescaled = frame.assign(**{column: frame[column] * unit for column, unit in units.items()})
            paths[name] = tmp_path / f"{name}.{suffix}"
            extra_line_counts.append(WRITERS[suffix](random, rescaled[random.permutation(frame.columns)], paths[name]))

        inputs = taskscape.inspect(paths)["inputs"]
        for read, extra_line_count in zip(inputs, extra_line_counts, strict=True):
            reported = [entry for entry in read["diagnostics"] if entry["code"] == "skipped-lines"]
            assert (read["rows"], sum(entry["row_count"] for entry in reported)) == (row_count, extra_line_count), paths
            assert read["roles"] == roles, paths
            unused = [entry["columns"] for entry in read["diagnostics"] if entry["code"] == "unused-columns"]
            assert {name for columns in unused for name in columns} == {"record", "seen"} & set(names)
        result = taskscape.compare(paths, **options)
        assert result.matrix("wasserstein")[0, 1] == pytest.approx(in_memory.matrix("wasserstein")[0, 1], 1e-8), paths
        assert result.otdd_squared[0, 1] == pytest.approx(in_memory.otdd_squared[0, 1], 5e-5), paths
