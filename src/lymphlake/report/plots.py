"""Plots of the result views. Each takes a query's rows."""

import io
from collections.abc import Callable
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which colour-blind readers tell apart. Lines differ in their dashes too."""
DASHES = ("-", "--", "-.", ":")
STYLE: dict = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lymphlake",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=COLOURS, linestyle=(2 * DASHES)[: len(COLOURS)]),
}
WIDTH, CHARACTER = 5.6, 0.072
"""Inches. Margins are set by hand, since fitting them would take longer than all the drawing."""
CORE_MARKS = {
    "ok": ("o", COLOURS[0]),
    "moved": ("D", COLOURS[0]),
    "control": ("s", COLOURS[2]),
    "missing": ("x", "grey"),
    "not scanned": (".", "grey"),
}

Plot = Callable[[pd.DataFrame], Figure]


def _axes(
    height: float = 3.6, left: float = 0.65, bottom: float = 0.5, right: float = 0.15, width: float = WIDTH
) -> Axes:
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + 0.12) / height)
    return Figure(figsize=(width, height)).add_axes(box)


def _figure(axes: Axes, xlabel: str, ylabel: str = "", **limits: tuple) -> Figure:
    axes.set(xlabel=xlabel, ylabel=ylabel, **limits)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8)
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _listing(names: pd.Series) -> tuple[Axes, np.ndarray]:
    """Axes with a line for each name."""
    labels = [name[:60] for name in names]
    left = 0.25 + CHARACTER * max(map(len, labels))
    axes, places = _axes(0.8 + 0.19 * len(labels), left, width=max(WIDTH, left + 3)), np.arange(len(labels), 0, -1)
    axes.set_yticks(places, labels)
    axes.set_ylim(0.3, len(labels) + 0.7)
    return axes, places


def forest_plot(rows: pd.DataFrame, axis_label: str, no_effect: float) -> Figure:
    """`name`, `value`, `ci_low` and `ci_high`; and if there is one, `protocol`."""
    axes, places = _listing(rows.name)
    is_external = (rows.get("protocol", rows.name) == "external").to_numpy()
    for own, colour, marker in ((~is_external, COLOURS[0], "o"), (is_external, COLOURS[1], "s")):
        axes.hlines(places[own], rows.ci_low[own], rows.ci_high[own], color=colour)
        axes.plot(rows.value[own], places[own], linestyle="", marker=marker, color=colour, markersize=4)
    axes.axvline(no_effect, color="grey", linewidth=0.8)
    return _figure(axes, axis_label)


def bars(rows: pd.DataFrame, axis_label: str) -> Figure:
    axes, places = _listing(rows.name)
    axes.barh(places, rows.value, color=[COLOURS[int(value < 0)] for value in rows.value])
    axes.axvline(0, color="grey", linewidth=0.8)
    return _figure(axes, axis_label)


def kaplan_meier(rows: pd.DataFrame) -> Figure:
    groups = rows.groupby("risk_group")
    axes = _axes(3.6 + 0.17 * len(groups), left=0.85, bottom=0.75 + 0.17 * len(groups))
    end = rows.time_years.max()
    axes.set_xticks(times := np.arange(0, end + 1e-9, next((s for s in (0.5, 1, 2, 5) if end / s <= 8), 10)))
    under = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "fontsize": 8}
    beside = under | {"xycoords": "axes fraction"}
    axes.annotate("At risk", (0, 0), (-56, -42), **beside)  # type: ignore[arg-type]
    for line, ((name, curve), colour) in enumerate(zip(groups, cycle(COLOURS))):
        axes.step(curve.time_years, curve.survival, where="post", label=name)
        axes.fill_between(curve.time_years, curve.ci_low, curve.ci_high, step="post", color=colour, alpha=0.12, lw=0)
        axes.annotate(name, (0, 0), (-56, drop := -54 - 12 * line), color=colour, **beside)  # type: ignore[arg-type]
        for time, count in zip(times, np.r_[curve.n_at_risk, 0][np.searchsorted(curve.time_years, times)], strict=True):
            axes.annotate(str(count), (time, 0), (0, drop), ha="center", **under)  # type: ignore[arg-type]
    return _figure(axes, "Years", "Share free of the event", xlim=(0, end), ylim=(0, 1.02))


def roc(rows: pd.DataFrame) -> Figure:
    axes = _axes(4.2)
    for model, curve in rows.groupby("model"):
        axes.plot(np.r_[0, curve.false_positive_rate], np.r_[0, curve.sensitivity], label=model)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    return _figure(axes, "False positive rate", "Sensitivity", xlim=(0, 1), ylim=(0, 1.01))


def _risk(rows: pd.DataFrame) -> str:
    return "risk" if pd.isna(years := rows.horizon_years.iloc[0]) else f"{years:g}-year risk"


def calibration(rows: pd.DataFrame) -> Figure:
    axes = _axes()
    for (model, bins), colour in zip(rows.groupby("model"), cycle(COLOURS)):
        axes.plot(bins.predicted, bins.observed, marker="o", markersize=4, label=model)
        axes.vlines(bins.predicted, bins.ci_low, bins.ci_high, color=colour, alpha=0.5)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    return _figure(axes, f"Predicted {_risk(rows)}", "Observed", xlim=(0, 1), ylim=(0, 1.01))


def decision_curves(rows: pd.DataFrame) -> Figure:
    axes = _axes()
    for model, curve in rows.groupby("model"):
        axes.plot(curve.threshold, curve.net_benefit, label=model)
    axes.plot(curve.threshold, curve.net_benefit_treat_all, "-", color="grey", linewidth=0.8, label="treat all")
    axes.axhline(0, color="black", linewidth=0.8)
    top = max(0.05, rows.net_benefit.max(), rows.net_benefit_treat_all.max())
    return _figure(axes, f"The {_risk(rows)} from which one would treat", "Net benefit", ylim=(-0.2 * top, 1.1 * top))


def gene_heatmap(rows: pd.DataFrame) -> Figure:
    table = rows.pivot(index="gene", columns="tenth", values="mean_z").loc[rows.gene.unique()]
    axes, places = _listing(table.index.to_series())
    mesh = axes.pcolormesh(table.columns, places, table.to_numpy(float), cmap="PuOr_r", vmin=-1.5, vmax=1.5)
    axes.set_xticks(table.columns)
    axes.figure.colorbar(mesh, fraction=0.12, shrink=0.6, label="Mean z-score")
    return _figure(axes, "Tenths of the patients, from the lowest risk")


def slide_scatter(rows: pd.DataFrame) -> Figure:
    axes = _axes(left=0.8)
    for flagged, marker, label in ((False, "o", "plausible"), (True, "x", "needs a look")):
        if len(own := rows[rows.concerns.notna() == flagged]):
            axes.plot(
                own.mean_area_um2, own.nuclei_per_mm2, linestyle="", marker=marker, color=COLOURS[flagged], label=label
            )
    limits = {
        "xlim": (0, max(60, 1.1 * rows.mean_area_um2.max())),
        "ylim": (0, max(25_000, 1.1 * rows.nuclei_per_mm2.max())),
    }
    return _figure(axes, "Mean nuclear area, µm²", "Nuclei per mm²", **limits)


def agreement_scatter(rows: pd.DataFrame) -> Figure:
    axes = _axes(4.2)
    for (item, own), marker in zip(rows.groupby("item"), cycle("os^vD")):
        axes.plot(own.recorded_percent, own.measured_percent, linestyle="", marker=marker, ms=4, alpha=0.7, label=item)
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    return _figure(axes, "Recorded, % positive", "Measured, % positive", xlim=(-3, 103), ylim=(-3, 103))


def core_maps(rows: pd.DataFrame) -> Figure:
    """Every scan on one pair of axes, three abreast."""
    scans, (height, width) = rows.groupby("scan"), rows[["row", "col"]].max() - rows[["row", "col"]].min() + [3.5, 2.5]
    cell, lines = min(0.2, WIDTH / (3 * width)), -(-len(scans) // 3)
    axes = _axes(0.6 + cell * height * lines, left=0.1, bottom=0.45, right=0.1)
    line, column = np.divmod(scans.ngroup(), 3)
    x, y = column * width + rows.col - rows.col.min(), line * height + rows.row - rows.row.min()
    for status, own in rows.groupby("status"):
        marker, colour = CORE_MARKS.get(status, ("^", COLOURS[1]))
        axes.plot(x[own.index], y[own.index], linestyle="", marker=marker, color=colour, ms=48 * cell, label=status)
    for number, name in enumerate(scans.groups):
        axes.text(number % 3 * width - 0.4, number // 3 * height - 1, name[:24], fontsize=8)
    axes.set(xlim=(-1, 3 * width - 1), ylim=(lines * height - 2.5, -2.5))
    axes.set_axis_off()
    assert isinstance(axes.figure, Figure)
    axes.figure.legend(loc="lower center", ncols=5, fontsize=8)
    return axes.figure


def drawn(plot: Plot, rows: pd.DataFrame, kind: str = "svg") -> bytes:
    with matplotlib.rc_context(STYLE):
        plot(rows).savefig(
            stream := io.BytesIO(), format=kind, dpi=90, metadata={"Date": None} if kind == "svg" else None
        )
    return stream.getvalue()
