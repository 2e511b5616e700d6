"""Which known model answers like this? A Bayesian game in which answers may flip.

Beside each known model stands an unknown relative, which gives that model's answer some of the
time and otherwise answers like the crowd. Together the relatives are "none of these".
"""

import numpy as np
from scipy.special import entr, softmax

from twentyq.maths import Array

KINSHIP = 0.5  # how often an unknown relative follows its known model
UNKNOWN = 0.1  # the prior of "none of these"
LEAST_RISK = 0.05  # no answer is beyond flipping


class Beliefs:
    """`given` is models × answers × questions: how often each model's runs gave each answer.
    `risk` is models × questions: the chance that a new run departs from those runs."""

    def __init__(self, given: Array, risk: Array) -> None:
        crowd = given.sum(0) + 1 / given.shape[1]
        crowd /= crowd.sum(0)
        # The root fattens the tail: a new wording moves many answers at once, and the game seeks
        # out the very questions that move.
        doubt = np.sqrt(risk / 2).clip(LEAST_RISK)[:, None]
        # An answer that flips goes to one that the crowd likes and the model often gives.
        stray = (given.mean(2, keepdims=True) + 0.005) * (crowd + 0.1)
        own = (1 - doubt) * given + doubt * stray / stray.sum(1, keepdims=True)
        own = np.where(given.any(1, keepdims=True), own, crowd)  # no answer is no evidence
        self.crowd, self.known = crowd.astype(np.float32), own.astype(np.float32)
        self.entropy = entr(self.known).sum(1)

    def likelihoods(self, question: int, answer: int) -> Array:
        """The chance of this answer under each known model, then under each one's relative."""
        if answer >= len(self.crowd):  # a letter that no known model ever gave
            return np.repeat([LEAST_RISK / 10, LEAST_RISK], len(self.known))
        own = self.known[:, answer, question].astype(float)
        return np.append(own, KINSHIP * own + (1 - KINSHIP) * self.crowd[answer, question])

    def information(self, weights: Array) -> Array:
        """What each question's answer would tell about the verdict, in nats."""
        own, kin = weights.astype(np.float32).reshape(2, -1)
        known, related = np.tensordot([own, kin / max(kin.sum(), 1e-30)], self.known, 1)
        unknown = KINSHIP * related + (1 - KINSHIP) * self.crowd
        expected = own @ self.entropy + kin.sum() * entr(unknown).sum(0)
        return np.asarray(entr(known + kin.sum() * unknown).sum(0) - expected)


def posterior(models: int, evidence: list[Array]) -> Array:
    """The weight of each known model, then of each relative, after these likelihoods."""
    prior = np.repeat([1 - UNKNOWN, UNKNOWN], models)
    return np.asarray(softmax(np.log([prior, *evidence]).sum(0)))
