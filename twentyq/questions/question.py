"""A multiple-choice question, its id, and seeded samples of questions."""

import hashlib
import json
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

LETTERS = string.ascii_uppercase


def normalise(text: object) -> str:
    """Composed Unicode with single spaces: the form that is both hashed and asked."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


@dataclass(frozen=True)
class Question:
    """`gold` is the index of the right option, or None where there is no label."""

    benchmark: str
    text: str
    options: tuple[str, ...]
    gold: int | None = None
    continuation: bool = False  # the options finish the text instead of answering it

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", normalise(self.text))
        object.__setattr__(self, "options", tuple(map(normalise, self.options)))

    @cached_property
    def id(self) -> str:
        """A hash of the text and options, so the same from any source."""
        content = json.dumps([self.text, *self.options])
        return "q" + hashlib.sha256(content.encode()).hexdigest()[:15]

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]


def sample(questions: Iterable[Question], size: int | None, seed: int = 0) -> list[Question]:
    """A seeded sample that ignores row order. A larger one starts with every smaller one."""
    return sorted(questions, key=lambda q: hashlib.sha256(f"{seed}:{q.id}".encode()).digest())[
        :size
    ]
