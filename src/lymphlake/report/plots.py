"""Plots of the result views."""

import io

import pandas as pd
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
"""Okabe and Ito's, which colour-blind readers tell apart."""


def forest_plot(rows: pd.DataFrame, axis_label: str, no_effect: float) -> Figure:
    """A line for each row of `name`, `value`, `ci_low` and `ci_high`."""
    figure = Figure(figsize=(8, 0.9 + 0.22 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows), 0, -1)
    axes.hlines(places, rows.ci_low, rows.ci_high, color=COLOURS[0])
    axes.plot(rows.value, places, "o", color=COLOURS[0], markersize=4)
    axes.axvline(no_effect, color="grey", linewidth=0.8)
    axes.set_yticks(places, rows.name, fontsize=8, parse_math=False)
    axes.set(xlabel=axis_label, ylim=(0.3, len(rows) + 0.7))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def as_png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png", dpi=90)
    return stream.getvalue()
