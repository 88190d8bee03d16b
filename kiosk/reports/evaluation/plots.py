"""The DET and CMC curves of an evaluation."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from kiosk.faces.recognition.match import THRESHOLDS
from kiosk.reports.evaluation.report import Evaluation, under

_RANKS_SHOWN = 10
_MATCHERS = ("ESM", "DS+", "both", "network")


def save_plots(evaluation: Evaluation, path: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    for column, draw in enumerate((_draw_det, _draw_cmc), 1):
        axes = figure.add_subplot(1, 2, column)
        draw(axes, evaluation)
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)


def _draw_det(axes: Axes, evaluation: Evaluation) -> None:
    visits = under("members", evaluation.outcomes)
    members = np.sort([each.score * (each.nearest == each.trial.visitor) for each in visits])
    strangers = np.sort([each.score for each in under("all others", evaluation.outcomes)])
    sweep = np.linspace(1e-6, max(members[-1], strangers[-1]) + 0.01, 400)
    for thresholds, style, label in (
        (sweep, "-", "any threshold"),
        (np.array([THRESHOLDS.admit]), "o", "the door's"),
    ):
        admitted = 100 * (1 - np.searchsorted(strangers, thresholds) / len(strangers))
        refused = 100 * np.searchsorted(members, thresholds) / len(members)
        axes.plot(admitted, refused, style, label=label, clip_on=False)
    # Logarithmic, but with room for a rate of none.
    axes.set_xscale("symlog", linthresh=0.1)
    axes.set_yscale("symlog", linthresh=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
    axes.set(
        title="DET of ESM and DS+: the trade between the two errors", xlim=(0, 100), ylim=(0, 100)
    )
    axes.set(xlabel="strangers admitted, all others enrolled (%)", ylabel="members refused (%)")


def _draw_cmc(axes: Axes, evaluation: Evaluation) -> None:
    places = np.arange(1, min(_RANKS_SHOWN, len(evaluation.albums)) + 1)
    for name, ranks in evaluation.ranks.items():
        within = 100 * (ranks[:, None] <= places).mean(axis=0)
        axes.plot(
            places,
            within,
            f"C{_MATCHERS.index(name.split(',')[0])}{'--' if 'paper' in name else '-'}",
            label=name,
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title="CMC: one photo enrolled", xlabel="rank", ylabel="right person within it (%)")
