"""Which questions make a fingerprint: answered firmly by one model, and otherwise by its rivals.

Unlike elsewhere, arrays here may have holes: a negative code is a missing answer.
"""

import numpy as np
from numpy.random import Generator

from twentyq.maths import Array
from twentyq.maths.greedy import any_best

FIRM = 0.15  # the highest flip risk of an answer that counts as firm
CAUTION = 5  # a point of flip risk costs this many points of disagreement with rivals
EASING = 0.3  # how fast a rival's weight falls as the pool separates it
DRIFT = 0.4  # nats by which a new wording moves a margin, however alike the known ones are
SHORTLIST = 20_000


def first_answer(runs: Array) -> Array:
    """Each question's answer in the first run that has one."""
    return np.asarray(runs[(runs >= 0).argmax(0), np.arange(runs.shape[1])])


def flip_risk(runs: Array, margins: Array | None, benchmarks: Array, reworded: bool) -> Array:
    """A rough chance that another run answers otherwise: 1 where these runs already do, and NaN
    where there is no margin to judge by.

    It falls exponentially with the margin, in units of how far this model's margins move
    between wordings on that benchmark. Unless the runs are `reworded`, and show it, that is
    guessed from the median margin: another precision moves margins far less.
    """
    agrees = (runs == first_answer(runs)) | (runs < 0)
    risk = np.full(runs.shape[1], np.nan)
    leads = np.ma.masked_invalid(np.full(runs.shape, np.nan) if margins is None else margins)
    leads = np.ma.masked_where(runs < 0, leads * np.where(agrees, 1, -1))
    for benchmark in np.unique(benchmarks):
        these = leads[:, benchmarks == benchmark]
        if (these > 0).filled(False).any():
            typical = np.ma.median(these[(these > 0).filled(False)])
            repeated = these[:, these.count(0) > 1]
            moved = np.sqrt(2 * repeated.var(0, ddof=1).mean()) if repeated.size else 0
            if not reworded or moved < 0.05 * typical:
                moved = max(moved, 0.7 * typical)
            lead = ((these.mean(0) + these.min(0)) / 2).filled(np.nan).clip(0)
            risk[benchmarks == benchmark] = 0.5 * np.exp(-lead / np.hypot(moved, DRIFT))
    return np.where(agrees.all(0), risk, 1)


def fingerprint(
    expected: Array, risk: Array, departs: Array, size: int, spread: float, *, rng: Generator
) -> list[int]:
    """Up to `size` questions. `departs` is rivals × questions: how often each answers otherwise.

    Each pick trades flip risk against disagreement with the rivals that the pool separates
    least. Once a rival, or an impostor with one constant answer, could no longer depart on
    `spread` of the pool, only firm questions against it are picked, while any are left.
    """
    usable = np.flatnonzero((expected >= 0) & (risk < 1))
    promise = departs[:, usable].sum(0) / max(1, len(departs)) - CAUTION * risk[usable]
    usable = usable[np.argsort(-promise + 1e-9 * rng.random(len(usable)))[:SHORTLIST]]
    expected, risk, departs = expected[usable], risk[usable], departs[:, usable]
    constants = np.unique(expected)[:, None] != expected
    foes = np.vstack([constants, departs > 0.5])
    allowed = np.full(len(foes), size * (1 - spread))  # how often each foe may agree
    allowed[: len(constants)] = size * max(1 - spread, 1 / max(1, len(constants)))
    weights = 1 / (0.01 + departs.sum(1) / max(1, len(usable)))
    left, chosen = np.ones(len(usable), bool), list[int]()
    while len(chosen) < size and left.any():
        options = left
        for foe in sorted(
            np.flatnonzero(allowed < 1), key=lambda f: (f >= len(constants), allowed[f])
        ):
            against = options & foes[foe] & (risk <= FIRM)
            options = against if against.any() else options
        gain = (weights / weights.sum()).astype(np.float32) @ departs - CAUTION * risk
        pick = any_best(np.where(options, gain, -np.inf), rng)
        chosen.append(int(usable[pick]))
        left[pick] = False
        allowed -= ~foes[:, pick]
        weights *= np.exp(-EASING * departs[:, pick])
        weights /= weights.max(initial=1e-300)
    return chosen
