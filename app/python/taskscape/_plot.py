"""Draws the core's figures with matplotlib. What a panel shows is decided in the core, for every front end."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._table import import_optional

if TYPE_CHECKING:
    import matplotlib.figure

_PANEL_HEIGHT_INCHES = 4.2
_MAX_TICK_COUNT = 40
_MAX_NAMED_MARK_COUNT = 60
_MARKERS = "os^Dvp"
_INK, _FAINT_INK, _NEUTRAL_BAR, _FIT = "#222222", "#666666", "#7d8a99", "#d55e00"


def draw_figure(data: dict[str, Any]) -> "matplotlib.figure.Figure":
    """`data` comes from figure_data.cpp. Returns a new pyplot figure, with one titled axes for each panel."""
    pyplot = import_optional("matplotlib.pyplot", "plot()")
    panels, column_count = data["panels"], data["column_count"]
    rows = [panels[first : first + column_count] for first in range(0, len(panels), column_count)]
    width = max(sum(1.15 * panel["aspect"] for panel in row) for row in rows)
    size = (_PANEL_HEIGHT_INCHES * max(width, 1), _PANEL_HEIGHT_INCHES * len(rows))
    figure: matplotlib.figure.Figure = pyplot.figure(figsize=size, layout="constrained")
    for row, strip in zip(rows, figure.subfigures(len(rows), squeeze=False).flat, strict=True):
        grid = strip.add_gridspec(1, len(row), width_ratios=[panel["aspect"] for panel in row])
        for index, panel in enumerate(row):
            axes = strip.add_subplot(grid[index])
            axes.tick_params(labelsize=8)
            axes.spines[["top", "right"]].set_visible(False)
            _DRAW_FUNCTIONS[panel["kind"]](axes, panel)
            axes.set_title(_escape_text(panel["title"]), loc="left", fontsize=11, fontweight="bold", pad=18)
            _add_text(axes, panel["subtitle"], (0, 1), (0, 5), xycoords="axes fraction", color=_FAINT_INK)
    return figure


def _escape_text(text: str, max_length: int = 200) -> str:
    """Names are the user's, and matplotlib would parse one with two dollar signs as a formula."""
    return (text if len(text) <= max_length else text[: max_length - 1] + "…").replace("$", r"\$")


def _add_text(axes: Any, text: str, point: tuple[float, float], offset: tuple[float, float], **style: Any) -> Any:
    """`offset` is in points."""
    return axes.annotate(_escape_text(text), point, offset, textcoords="offset points", **{"fontsize": 8, **style})


def _format_colour(colour: int) -> str:
    return f"#{colour & 0xFFFFFF:06x}"


def _unpack_array(packed: tuple[int, int, bytes], dtype: type = np.float64) -> NDArray[Any]:
    return np.frombuffer(packed[2], dtype).reshape(packed[:2])


def _unpack_rgb(packed: tuple[int, int, bytes]) -> NDArray[np.uint8]:
    return np.asarray(_unpack_array(packed, np.uint32)[..., None] >> np.array([16, 8, 0]) & 0xFF, np.uint8)


def _draw_notice(axes: Any, panel: dict[str, Any]) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, _escape_text(panel["text"]), ha="center", va="center", wrap=True, color=_FAINT_INK)


def _draw_bars(axes: Any, panel: dict[str, Any]) -> None:
    bars, threshold = panel["bars"], panel["threshold"]
    for position, bar in enumerate(bars):
        colour = _NEUTRAL_BAR if bar["colour"] is None else _format_colour(bar["colour"])
        solid_end = np.fmin(bar["value"], bar["pale_from"])
        axes.barh(position, solid_end, height=0.7, color=colour)
        if bar["value"] > solid_end:
            axes.barh(position, bar["value"] - solid_end, height=0.7, left=solid_end, color=colour, alpha=0.4)
        if not math.isnan(bar["low"]):
            axes.plot([bar["low"], bar["high"]], [position] * 2, marker="|", color=_INK, linewidth=1)
        end = np.nanmax([bar["value"], bar["high"], threshold, 0])
        _add_text(axes, bar["text"], (end, position), (4, 0), va="center")
    if not math.isnan(threshold):
        axes.axvline(threshold, color=_INK, linestyle="--", linewidth=1)
    # A few bars have space for names of several lines, such as the values of two matched rows.
    names = [
        _escape_text(textwrap.fill(bar["name"], 28), 84) if len(bars) <= 6 else _escape_text(bar["name"], 28)
        for bar in bars
    ]
    axes.set_yticks(range(len(bars)), names)
    # A few bars keep a moderate thickness, and the longest leaves space for its text.
    axes.set_ylim(max(len(bars), 3) - 0.4, -0.6)
    low, high = axes.get_xlim()
    text_fraction = min(0.02 * max((len(bar["text"]) for bar in bars), default=0), 0.5)
    axes.set_xlim(low, low + (high - low) / (1 - text_fraction))
    axes.set_xlabel(_escape_text(panel["quantity"]), fontsize=9)


def _draw_heatmap(axes: Any, panel: dict[str, Any]) -> None:
    from matplotlib.colors import ListedColormap

    values = np.ma.masked_invalid(_unpack_array(panel["values"]))
    for row, column in enumerate(panel["masked_columns"]):
        if column >= 0:
            values[row, column] = np.ma.masked
    levels = ListedColormap(_unpack_rgb(panel["levels"])[0] / 255)
    colour_map = levels.with_extremes(bad=_format_colour(panel["missing_colour"]))
    image = axes.imshow(
        values, cmap=colour_map, vmin=panel["low"], vmax=panel["high"], aspect="auto", interpolation="none"
    )
    extension = ("neither", "min", "max", "both")[panel["is_clamped_below"] + 2 * panel["is_clamped_above"]]
    colour_bar = axes.figure.colorbar(image, ax=axes, extend=extension, fraction=0.06, pad=0.03)
    colour_bar.set_label(_escape_text(panel["quantity"]), fontsize=9)
    colour_bar.ax.tick_params(labelsize=8)
    cell_colours = image.to_rgba(values if panel["texts"] else values[:1, :1])
    for (row, column), text in zip(np.ndindex(values.shape), panel["texts"], strict=False):
        red, green, blue, _ = cell_colours[row, column]
        colour = _INK if 0.3 * red + 0.59 * green + 0.11 * blue > 0.5 else "white"
        size = min(9, 70 / max(values.shape))
        axes.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
    for axis, draw_line, data in (
        (axes.yaxis, axes.axhline, panel["rows"]),
        (axes.xaxis, axes.axvline, panel["columns"]),
    ):
        ticks = list(enumerate(data["names"]))
        for first, count, name in data["bands"]:
            if first > 0:
                draw_line(first - 0.5, color="white", linewidth=1.5)
            ticks[first : first + count] = [(index, f"{name}/{text}") for index, text in ticks[first : first + count]]
        if len(ticks) > _MAX_TICK_COUNT and data["bands"]:
            ticks = [(first + (count - 1) / 2, name) for first, count, name in data["bands"]]
        ticks = ticks[:: max(math.ceil(len(ticks) / _MAX_TICK_COUNT), 1)]
        is_slanted = axis is axes.xaxis and sum(len(name) + 1 for _, name in ticks) > 36
        style = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
        labels = [_escape_text(name, 24) for _, name in ticks]
        axis.set_ticks([index for index, _ in ticks], labels, fontsize=8 if len(ticks) <= 20 else 6, **style)
    axes.spines[:].set_visible(False)


def _draw_marks(axes: Any, marks: list[dict[str, Any]]) -> None:
    from matplotlib.offsetbox import AnnotationBbox, OffsetImage

    diameter = 3 if len(marks) > 400 else 5.5 if len(marks) > 15 else 7
    for series in dict.fromkeys(mark["series"] for mark in marks):
        members = [mark for mark in marks if mark["series"] == series]
        x, y, sizes, errors = np.array([[mark[key] for key in ("x", "y", "size", "error")] for mark in members]).T
        colour = _format_colour(members[0]["colour"])
        marker = _MARKERS[series % len(_MARKERS)]
        axes.scatter(x, y, s=(diameter * sizes) ** 2, color=colour, marker=marker, linewidths=0, zorder=3)
        if (has_error := errors > 0).any():
            axes.errorbar(x[has_error], y[has_error], errors[has_error], fmt="none", color=colour, capsize=2)
    for mark in marks:
        if mark["picture"][2]:
            picture = OffsetImage(_unpack_rgb(mark["picture"]), zoom=18 / max(mark["picture"][:2]))
            frame = {"edgecolor": _format_colour(mark["colour"])}
            axes.add_artist(AnnotationBbox(picture, (mark["x"], mark["y"]), pad=0.05, bboxprops=frame, zorder=4))


def _draw_mark_names(axes: Any, marks: list[dict[str, Any]], aspect: float) -> None:
    """Each name extends towards the centre, with a leader line. A note counts those that would overlap another."""
    # As fractions of the axes. The true sizes are not known until the layout is solved.
    character_width, line_height = 0.017 / aspect, 0.045
    boxes: list[tuple[float, float, float]] = []
    named = [mark for mark in marks if mark["name"]]
    for mark in named if len(named) <= _MAX_NAMED_MARK_COUNT else ():
        point = (mark["x"], mark["y"])
        x, y = axes.transLimits.transform(point)
        direction = -1 if x > 0.6 else 1
        left, right = sorted((x, x + direction * character_width * (len(mark["name"]) + 4)))
        if all(left > box[1] or right < box[0] or abs(y - box[2]) > line_height for box in boxes):
            boxes.append((left, right, y))
            alignment = "left" if direction > 0 else "right"
            leader = {"arrowstyle": "-", "color": _FAINT_INK, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
            leader["relpos"] = (0 if direction > 0 else 1, 0.5)
            _add_text(axes, mark["name"], point, (10 * direction, 4), color=_FAINT_INK, ha=alignment, arrowprops=leader)
    if len(boxes) < len(named):
        note = f"Not shown: {len(named) - len(boxes):,} of {len(named):,} point labels."
        _add_text(axes, note, (1, 0), (0, 3), xycoords="axes fraction", ha="right", color=_FAINT_INK, fontsize=7)


def _draw_scatter(axes: Any, panel: dict[str, Any]) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Circle

    marks = panel["marks"]
    _draw_marks(axes, marks)
    links = panel["links"]
    segments = [[(marks[end]["x"], marks[end]["y"]) for end in link[:2]] for link in links]
    colours = [_format_colour(marks[start]["colour"]) if is_strong else "#bbbbbb" for start, _, is_strong in links]
    axes.add_collection(LineCollection(segments, colors=colours, linewidths=1.2), autolim=False)
    for radius in panel["rings"]:
        axes.add_patch(Circle((0, 0), radius, fill=False, color="#bbbbbb", linewidth=0.8))
        _add_text(axes, f"{radius:.4g}", (0, radius), (0, 2), ha="center", color=_FAINT_INK)
        axes.set_axis_off()
    if panel["shows_origin"]:
        axes.update_datalim([(0, 0)])
    axes.margins(0.1)
    axes.autoscale_view()
    if panel["is_map"]:
        axes.set_aspect("equal", adjustable="datalim")
    axes.ticklabel_format(useOffset=False)
    # The lines span the axes, and must not widen them.
    ends = np.array(axes.get_xlim())
    for line, colour in ((panel["fit"], _FIT), (panel["guide"], _FAINT_INK)):
        if line is not None:
            axes.add_artist(
                Line2D(
                    ends,
                    line[0] + line[1] * ends,
                    linewidth=1,
                    color=colour,
                    linestyle="-" if line is panel["fit"] else "--",
                )
            )
    band = _unpack_array(panel["band"])
    if panel["fit"] is not None and band.size > 0 and np.isfinite(band).all():
        centre = panel["fit"][0] + panel["fit"][1] * band[:, 0]
        axes.set(xlim=ends, ylim=axes.get_ylim())
        axes.fill_between(band[:, 0], centre - band[:, 1], centre + band[:, 1], color=_FIT, alpha=0.16, linewidth=0)
    _draw_mark_names(axes, marks, panel["aspect"])
    if panel["x_names"]:
        axes.set_xticks(range(len(panel["x_names"])), list(map(_escape_text, panel["x_names"])))
    if panel["legend"]:
        handles = [
            Line2D([], [], linestyle="", marker=_MARKERS[series % len(_MARKERS)], color=_format_colour(colour))
            for series, (name, colour) in enumerate(panel["legend"])
            if name
        ]
        names = [_escape_text(name, 28) for name, _ in panel["legend"] if name]
        axes.legend(handles, names, fontsize=8, ncols=math.ceil(len(names) / 10))
    axes.set_xlabel(_escape_text(panel["x_title"]), fontsize=9)
    axes.set_ylabel(_escape_text(panel["y_title"]), fontsize=9)


def _draw_gallery(axes: Any, panel: dict[str, Any]) -> None:
    """Each tile is a unit square, and y grows downwards."""
    rows = panel["rows"]
    column_count = max((len(tiles) for _, tiles in rows), default=0) or 1
    if panel["wraps"]:
        tile_count = sum(len(tiles) for _, tiles in rows)
        column_count = min(column_count, math.ceil(math.sqrt(2 * tile_count * panel["aspect"])) or 1)
    step = 1.08
    # The tiles shrink as the columns multiply, and the text does not.
    line_height = 0.036 * max(column_count * step / panel["aspect"], 1.3 * len(rows))
    caption_length = max(int(60 * panel["aspect"] / column_count), 3)
    top = 0.0
    for title, tiles in rows:
        if title:
            top += 1.4 * line_height
            _add_text(axes, title, (0, top), (0, 3))
        for first in range(0, len(tiles), column_count):
            line = tiles[first : first + column_count]
            # A text has no picture, so its caption takes that space.
            picture_height = float(any(picture[2] for picture, _ in line))
            for index, (picture, caption) in enumerate(line):
                left = index * step
                if picture[2]:
                    height, width = (size / max(picture[:2]) for size in picture[:2])
                    extent = (left + (1 - width) / 2, left + (1 + width) / 2, top + 1, top + 1 - height)
                    axes.imshow(_unpack_rgb(picture), extent=extent, interpolation="nearest")
                text = "\n".join(_escape_text(part, caption_length) for part in caption.split("\n") if part)
                axes.text(
                    left + 0.5, top + picture_height + 0.05, text, ha="center", va="top", fontsize=7, color=_FAINT_INK
                )
            top += (
                step
                - 1
                + picture_height
                + line_height * max(len(list(filter(None, caption.split("\n")))) for _, caption in line)
            )
    axes.set(xlim=(0, column_count * step), ylim=(max(top, 1), 0), aspect="equal", anchor="NW")
    axes.set_axis_off()


_DRAW_FUNCTIONS = {
    "notice": _draw_notice,
    "bars": _draw_bars,
    "heatmap": _draw_heatmap,
    "scatter": _draw_scatter,
    "gallery": _draw_gallery,
}
