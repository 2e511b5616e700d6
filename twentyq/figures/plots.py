"""The paper's figures, and the same plots for the further methods."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from twentyq.figures.style import BESIDE, BLUE, BOUND, GREEN, GREY, RED, look, short_names


def distribution(table: pd.DataFrame, ax: Axes) -> None:
    """Fig. 1, from the columns `right`, `observed` and `binomial`."""
    mean = float(table["right"] @ table["observed"])
    ax.plot("right", "observed", data=table, label="observed", **look(0))
    ax.plot("right", "binomial", data=table, label="binomial", linestyle="--", **look(1))
    ax.axvline(
        mean, color=GREY, linestyle=":", label=f"mean (p = {mean / table['right'].max():.1%})"
    )
    ax.set(xlabel="Models that answer right", ylabel="Share of questions", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend()


def baseline(table: pd.DataFrame, ax: Axes) -> None:
    """Fig. 2a, from one evaluation's frame."""
    low, high = table["mean"] - table["std"], (table["mean"] + table["std"]).clip(upper=1)
    ax.plot("k", "mean", data=table, label="random: mean", **look("random"))
    ax.fill_between(table["k"], low, high, color=BLUE, alpha=0.18, linewidth=0, label="±1 std")
    ax.plot("k", "best", data=table, label="best repeat", color=GREEN, marker="^")
    ax.plot("k", "worst", data=table, label="worst repeat", color=RED, marker="v")
    _finish_accuracy(table, ax)
    ax.legend(loc="center right", bbox_to_anchor=(1, 0.48), labelspacing=0.3)


def curves(table: pd.DataFrame, ax: Axes, value: str = "mean", by: str = "method") -> None:
    """Fig. 2b and 2c, from several evaluations' frames: one curve for each value of `by`."""
    for n, (name, rows) in enumerate(table.groupby(by, sort=False)):
        ax.plot("k", value, data=rows, label=name, **look(str(name) if by == "method" else n))
    _finish_accuracy(
        table, ax, "Accuracy of the best repeat" if value == "best" else "Mean accuracy"
    )
    ax.legend(**(BESIDE if table[by].nunique() > 4 else {"loc": "lower right"}))


def pairs_left(table: pd.DataFrame, ax: Axes, prior: float) -> None:
    """The same curves as the share of pairs still together, on a scale that shows the tail."""
    for name, rows in table.groupby("method", sort=False):
        mean, low, high = ((1 - rows[column]) / (1 - prior) for column in ("mean", "low", "high"))
        ax.plot(rows["k"], mean, label=name, **look(str(name)))
        ax.fill_between(rows["k"], low, high, color=look(str(name))["color"], alpha=0.15, lw=0)
    bound = table.drop_duplicates("k")
    if (bound["optimum"] < 1).any():
        ax.plot(bound["k"], (1 - bound["optimum"]) / (1 - prior), label="optimum", **BOUND)
    ax.set_yscale("symlog", linthresh=0.001, linscale=0.5)
    ax.set_yticks([0, 0.001, 0.01, 0.1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    ax.set(xlabel="Questions asked, k", ylabel="Pairs still together", ylim=(-0.0002, 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.legend(**BESIDE)


def scaling(table: pd.DataFrame, ax: Axes) -> None:
    """Fig. 3, from the columns `method`, `models` and `questions`."""
    for name, rows in table.groupby("method", sort=False):
        gaps = " (gap: not reached)" * bool(rows["questions"].isna().any())
        ax.plot("models", "questions", data=rows, label=f"{name}{gaps}", **look(str(name)))
    sizes = table["models"].unique()
    ax.set_xscale("log", base=2)
    ax.set_xticks(sizes, map(str, sizes))
    ax.set(xlabel="Number of models", ylabel="Questions for 99% of the pairs", ylim=(0, None))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(**(BESIDE if table["method"].nunique() > 3 else {"loc": "upper left"}))


def model_map(table: pd.DataFrame, ax: Axes) -> None:
    """Fig. 4, from the columns `model`, `family`, `x` and `y`."""
    from adjustText import adjust_text

    for n, (name, rows) in enumerate(table.groupby("family")):
        ax.plot("x", "y", data=rows, label=name, linestyle="", markersize=7, **look(n))
    ax.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    ax.margins(0.25, 0.12)
    if table["family"].nunique() <= 12:
        ax.legend(title="Family", **BESIDE)
    names, size = short_names(list(table["model"])), 8 if len(table) <= 40 else 4
    lift = 0.025 * np.ptp(table["y"].to_numpy())
    labels = [
        ax.text(r.x, r.y + lift, names[r.model], fontsize=size, ha="center")
        for r in table.itertuples()
    ]
    state = np.random.get_state()  # noqa: NPY002 - adjustText draws from numpy's global generator
    np.random.seed(0)  # noqa: NPY002
    link = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5}
    x, y = table["x"].to_numpy(), table["y"].to_numpy()
    places = {"x": x, "y": y, "target_x": x, "target_y": y}
    adjust_text(
        labels, **places, ax=ax, iter_lim=200, expand=(1.2, 1.9), min_arrow_len=8, arrowprops=link
    )
    np.random.set_state(state)  # noqa: NPY002


def _finish_accuracy(table: pd.DataFrame, ax: Axes, label: str = "Accuracy") -> None:
    ax.plot("k", "optimum", data=table.drop_duplicates("k"), label="optimum", **BOUND)
    ax.set(xlabel="Questions asked, k", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
