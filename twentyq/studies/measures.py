"""The experiments that notebooks run many times over, each ending in a small table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from twentyq.answers import Answers
from twentyq.evaluation import evaluate
from twentyq.maths import Array
from twentyq.maths.bounds import finite_bound
from twentyq.maths.definitions import distances, questions_needed
from twentyq.pool import Pool, family
from twentyq.seeds import Rng, seeded
from twentyq.selection import HEURISTICS


def scaling(
    answers: Answers,
    methods: Sequence[str],
    repeats: int,
    *,
    rng: Rng,
    level: float = 0.99,
    subsets: int = 20,
    horizon: int = 100,
) -> pd.DataFrame:
    """Questions until the mean curve separates `level` of the pairs, for 2, 4, 8, … models.

    Each size is `subsets` random sets of models, which share the repeats. NaN means more than
    `horizon` questions.
    """
    _, generator = seeded(rng)
    X = Pool.of(answers, "correct").X
    rows = []
    for size in [*(2**n for n in range(1, (len(X) - 1).bit_length())), len(X)]:
        draws = [
            generator.permutation(len(X))[:size] for _ in range(subsets if size < len(X) else 1)
        ]
        pools = [Answers.from_correct(X[draw]) for draw in draws]
        seeds = generator.integers(2**32, size=len(pools)).tolist()
        curves = {"optimum": finite_bound(size, horizon)}
        for method in methods:
            each = max(1, (repeats if method in HEURISTICS else subsets) // len(pools))
            k = horizon if method in HEURISTICS else min(horizon, 20)
            results = [
                evaluate(pool, method, k, each, rng=seed, effort=2000)
                for pool, seed in zip(pools, seeds, strict=True)
            ]
            curves[method] = np.mean([result.separated.mean(0) for result in results], axis=0)
        rows += [(m, size, float(questions_needed(curve, level))) for m, curve in curves.items()]
    return pd.DataFrame(rows, columns=["method", "models", "questions"])


def model_map(pool: Pool, *, rng: Rng) -> pd.DataFrame:
    """t-SNE of the answer vectors, with each model's true nearest neighbour beside it."""
    from sklearn.manifold import TSNE

    apart = distances(pool.X).astype(float)
    seed = int(seeded(rng)[1].integers(2**32))
    perplexity = min(30, max(1, (len(apart) - 1) / 4))
    tsne = TSNE(
        perplexity=perplexity,
        metric="precomputed",
        init="random",
        method="exact",
        random_state=seed,
    )
    points: Array = tsne.fit_transform(np.sqrt(apart / max(1, apart.max())) + 1e-6 * (apart == 0))
    np.fill_diagonal(apart, np.inf)
    return pd.DataFrame(
        {
            "model": pool.models,
            "family": [family(model) for model in pool.models],
            "x": points[:, 0].round(2),
            "y": points[:, 1].round(2),
            "nearest": [pool.models[i] for i in apart.argmin(1)],
            "agreement": 1 - apart.min(1) / len(pool.questions),
        }
    )
