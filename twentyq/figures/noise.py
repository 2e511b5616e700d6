"""Figures of noise: which answers flip, and what that does to a test."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from twentyq.figures.style import BLUE, look, short_names


def flips_by_margin(table: pd.DataFrame, ax: Axes) -> None:
    """From the columns `run`, `margin` and `flipped`."""
    for n, (run, rows) in enumerate(table.groupby("run")):
        ax.plot("margin", "flipped", data=rows, label=str(run), **look(n))
    ax.set(xscale="log", xlabel="Margin in the primary run (nats)", ylabel="Answers that flip")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(title="Repeat run")


def flips_by_model(table: pd.DataFrame, ax: Axes) -> None:
    """From the columns `model` and `flipped`, where there are no margins."""
    ax.barh(list(short_names(list(table["model"])).values()), table["flipped"], color=BLUE)
    ax.set(xlabel="Answers that flip in a repeat run")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(False, axis="y")


def called_different(table: pd.DataFrame, ax: Axes, label: str) -> None:
    """From the columns `test`, `budget` and `different`."""
    for n, (test, rows) in enumerate(table.groupby("test", sort=False)):
        ax.plot("budget", "different", data=rows, label=str(test), **look(n))
    ax.set(xlabel="Budget of questions", ylabel=label, ylim=(-0.03, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend()
