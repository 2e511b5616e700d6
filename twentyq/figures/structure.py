"""Pictures of how the models relate: the adaptive game's tree, and who agrees with whom."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from twentyq.answers import Answer
from twentyq.errors import listing
from twentyq.figures.style import BLUE, GREY, ORANGE, short_names
from twentyq.game import Game


def spoken(answer: Answer) -> str:
    return ("right" if answer else "wrong") if isinstance(answer, bool) else str(answer)


def tree(game: Game, ax: Axes) -> None:
    """Questions run from left to right, and each line ends at the models that are left."""
    names, leaves = short_names(game.models), iter(range(len(game.models)))

    def draw(node: Game, depth: int) -> float:
        if node.question is None:
            y = float(next(leaves))
            ax.plot(depth, y, "o", color="black")
            ax.text(
                depth + 0.08, y, listing((names[m] for m in node.models), 3), va="center", size=8
            )
            return y
        heights = {answer: draw(child, depth + 1) for answer, child in node.after.items()}
        y = float(np.mean(list(heights.values())))
        for answer, to in heights.items():
            colour = {"right": BLUE, "wrong": ORANGE}.get(spoken(answer), GREY)
            ax.plot([depth, depth, depth + 1], [y, to, to], color=colour, linewidth=1.2, zorder=1)
            ax.text(depth + 0.4, to - 0.08, spoken(answer), size=6.5, color=GREY, va="bottom")
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": "0.6"}
        ax.text(depth, y, node.question[:18], ha="center", va="center", size=6.5, bbox=box)
        return y

    draw(game, 0)
    depths = [len(path) for path, _ in game.endings()]
    ax.set(xlim=(-0.5, max(depths) + 1.3), ylim=(len(depths) - 0.4, -0.9))
    ax.set_axis_off()


def agreement(table: pd.DataFrame, ax: Axes) -> None:
    """A heat map of a models × models table of shares, in the table's order."""
    image = ax.imshow(table, cmap="cividis", vmax=1, interpolation="nearest")
    names = short_names(list(table.index))
    shown = range(0, len(table), 1 + len(table) // 60)
    labels = [names[table.index[i]][:28] for i in shown]
    ax.set_xticks(shown, labels, rotation=90, size=8 if len(table) <= 30 else 6)
    ax.set_yticks(shown, labels, size=8 if len(table) <= 30 else 6)
    ax.grid(False)
    ax.figure.colorbar(image, ax=ax, label="Same answer", format=PercentFormatter(1, 0), shrink=0.7)
