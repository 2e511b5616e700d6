"""The one interface that every engine offers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from twentyq.questions.question import LETTERS, Question

TOO_LONG = "too long"
UNREADABLE = "unreadable"
REFUSED = "refused"
FAILED = "failed"  # the call broke: unlike those above, asking again may help

# vLLM, Ray and the hub client report usage unless told not to. A user's own setting wins.
QUIET = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "VLLM_HOST_IP": "127.0.0.1",
}


@dataclass(frozen=True)
class Reply:
    """A model's answer to one question. Without a `choice`, `problem` says why."""

    choice: str | None
    margin: float | None = None  # nats over the runner-up
    problem: str | None = None
    text: str | None = None  # the words of a chat reply, or of an error
    tokens: int = 0
    calls: int = 1

    @classmethod
    def best_of(cls, scores: Sequence[float], tokens: int = 0) -> "Reply":
        """The option with the highest log-probability. A tie goes to the first."""
        if any(map(math.isnan, scores)) or not math.isfinite(max(scores)):
            return cls(None, problem=UNREADABLE, text="The scores are not numbers.", tokens=tokens)
        best, second = sorted(range(len(scores)), key=lambda option: -scores[option])[:2]
        margin = scores[best] - scores[second]
        return cls(LETTERS[best], margin if math.isfinite(margin) else None, tokens=tokens)


class Engine(Protocol):
    @property
    def facts(self) -> dict[str, Any]:
        """What only a running engine knows: engine_version, precision and the like."""

    def answer(self, questions: Sequence[Question]) -> list[Reply]: ...

    def close(self) -> None: ...
