"""Figures. Each plot takes a small table and an `ax`; `style` owns colours and saving."""

from twentyq.errors import require

require("matplotlib", "notebooks")
require("seaborn", "notebooks")
