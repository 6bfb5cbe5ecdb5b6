"""Plotly figures. Plotly reads some HTML in any text, so whatever comes from a log is escaped."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from tracemend.colours import CLEAN, LOGS, NEUTRAL, OTHERS, REPAIRED
from tracemend.methods import METHODS
from tracemend.models.scores import Scores

_MOST_ACTIVITIES = 20
_PERCENT = {"tickformat": ".0%", "range": [0, 1.02]}


def _texts(names: Iterable[object]) -> list[str]:
    return [escape(str(name), quote=False) for name in names]


def _figure(traces: Any, height: int, x: dict[str, Any], y: dict[str, Any], **layout: Any) -> go.Figure:
    axes = {"automargin": True, "fixedrange": True}
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0}
    margin = {"l": 0, "r": 10, "t": 10, "b": 0}
    return go.Figure(
        traces, {"height": height, "margin": margin, "xaxis": axes | x, "yaxis": axes | y, "legend": legend, **layout}
    )


def bars(values: pd.Series, shares: bool = False, strong: str | None = None, colour: str = CLEAN) -> go.Figure:
    """The first values as bars, named on the left. With `strong`, only that one is in colour."""
    values = values.head(_MOST_ACTIVITIES)
    bar = go.Bar(
        x=values.to_numpy(),
        y=_texts(values.index),
        orientation="h",
        marker_color=[colour if strong in (None, name) else NEUTRAL for name in values.index],
        texttemplate="%{x:.0%}" if shares else "%{x:,}",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    x = {"visible": False, "range": [0, 1.18 * (1 if shares else max(values.max(), 1))]}
    return _figure(bar, 24 + 26 * len(values), x, {"type": "category", "autorange": "reversed"})


def live_curve(points: Mapping[float, float], title: str) -> go.Figure:
    line = go.Scatter(x=list(points), y=list(points.values()), mode="lines", line_color=REPAIRED)
    return _figure(line, 260, _PERCENT | {"title": "Progress"}, {"title": title, "rangemode": "tozero"})


def curves(named: Mapping[str, list[float]]) -> go.Figure:
    lines = [
        go.Scatter(y=values, x0=1, name=name, line_color=colour)
        for (name, values), colour in zip(named.items(), OTHERS, strict=False)
    ]
    return _figure(lines, 280, {"title": "Step, epoch or generation"}, {"rangemode": "tozero"}, showlegend=True)


def threshold(curve: pd.DataFrame, chosen: float) -> go.Figure:
    lines = [
        go.Scatter(x=curve["threshold"] / 100, y=curve["accuracy"], name="Expected accuracy", line_color=REPAIRED),
        go.Scatter(
            x=curve["threshold"] / 100,
            y=curve["applied"] / curve["applied"].max(),
            name="Share applied",
            line={"color": NEUTRAL, "dash": "dash"},
        ),
    ]
    return _figure(lines, 280, _PERCENT | {"title": "Threshold"}, _PERCENT).add_vline(chosen, line_color=NEUTRAL)


def reliability(bands: pd.DataFrame) -> go.Figure:
    ideal = go.Scatter(x=[0, 1], y=[0, 1], mode="lines", name="Ideal", line={"color": NEUTRAL, "dash": "dash"})
    size = 6 + 16 * (bands["count"] / bands["count"].max()) ** 0.5
    found = go.Scatter(
        x=bands["confidence"],
        y=bands["right"],
        name="This run",
        marker_color=REPAIRED,
        marker_size=size,
        mode="markers",
        text=bands["count"],
        hovertemplate="%{text} suggestions, %{y:.0%} right",
    )
    return _figure([ideal, found], 320, _PERCENT | {"title": "Confidence"}, _PERCENT | {"title": "Share right"})


def matrix(counts: pd.DataFrame, rows: str, columns: str) -> go.Figure:
    """Shaded by each cell's share of its row. Of many activities, the commonest."""
    shown = counts.sum(axis=1).add(counts.sum(), fill_value=0).nlargest(_MOST_ACTIVITIES).index
    counts = counts.reindex(index=shown, columns=shown, fill_value=0)
    cells = go.Heatmap(
        z=counts.div(counts.sum(axis=1).clip(lower=1), axis=0) ** 0.5,
        x=_texts(shown),
        y=_texts(shown),
        text=counts.astype(str).replace("0", ""),
        texttemplate="%{text}",
        textfont_size=11,
        hoverinfo="x+y+text",
        colorscale=[[0, "rgba(43,143,203,0.04)"], [1, CLEAN]],
        showscale=False,
        xgap=1,
        ygap=1,
    )
    axis = {"type": "category", "showgrid": False, "dtick": 1}
    return _figure(
        cells,
        190 + 24 * len(shown),
        axis | {"title": columns, "tickangle": 40},
        axis | {"title": rows, "autorange": "reversed"},
    )


def model_scores(scores: Mapping[str, Scores]) -> go.Figure:
    names = {"fitness": "Fitness", "precision": "Precision", "f_score": "F-score"}
    groups = []
    for log, found in scores.items():
        values = [found.named[name] for name in names]
        # A score that doesn't exist has no bar, only the word.
        heights, texts = [score.value or 0 for score in values], [str(score) for score in values]
        groups.append(
            go.Bar(
                x=list(names.values()),
                y=heights,
                text=texts,
                name=log,
                marker_color=LOGS[log],
                textposition="outside",
                cliponaxis=False,
                hoverinfo="skip",
            )
        )
    return _figure(groups, 150, {}, {"range": [0, 1.3], "visible": False}, showlegend=True)


def comparison(table: pd.DataFrame, metric: str) -> go.Figure:
    """One metric of a comparison's table: a bar per method and rate, with its spread."""
    colours, groups = dict(zip(METHODS, OTHERS, strict=False)), []
    for method, rows in table[table["metric"] == metric].groupby("method", sort=False):
        rates = [f"{rate:.0%}" for rate in rows["rate"]]
        spread = {"array": rows["spread"].fillna(0), "thickness": 1.5, "color": NEUTRAL}
        groups.append(
            go.Bar(
                x=rates,
                y=rows["mean"],
                error_y=spread,
                name=method,
                marker_color=colours.get(method),
                texttemplate="%{y:.3~f}",
                textposition="auto",
                insidetextanchor="start",
            )
        )
    title = metric.replace("_", " ").capitalize()
    return _figure(
        groups,
        320,
        {"title": "Share damaged", "type": "category"},
        {"title": title, "rangemode": "tozero"},
        showlegend=True,
    )
