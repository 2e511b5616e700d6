"""What vLLM and transformers share: both protocols, in terms of tokens."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from twentyq.engines.base import TOO_LONG, Reply
from twentyq.engines.model import Model
from twentyq.errors import TwentyQError
from twentyq.questions.question import LETTERS, Question

Tokens = list[int]
MAX_MODEL_LEN = 2048  # unless the model's own limit is lower, or `options` sets another


@dataclass(frozen=True)
class Task:
    """A context, and the endings whose log-probabilities are wanted after it."""

    context: Tokens
    endings: list[Tokens]

    @property
    def length(self) -> int:
        return len(self.context) + max(map(len, self.endings))


class LocalEngine(ABC):
    """Turns questions into tasks and scores into replies. A subclass scores the tasks."""

    def __init__(self, model: Model, tokenizer: Any, limit: int, seq2seq: bool = False) -> None:
        self.model, self.tokenizer, self.limit, self.seq2seq = model, tokenizer, limit, seq2seq
        self.chat = model.protocol == "letter" and bool(tokenizer.chat_template)
        template = str(tokenizer.chat_template).encode()
        self.facts: dict[str, Any] = {
            "chat_template": hashlib.sha256(template).hexdigest()[:16] if self.chat else None
        }

    @abstractmethod
    def score(self, tasks: Sequence[Task]) -> list[list[float]]:
        """The log-probability of each ending of each task, up to a constant for each task."""

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        by_letter = self.model.protocol == "letter"
        tasks = [self._letter_task(q) if by_letter else self._likelihood_task(q) for q in questions]
        fitting = [i for i, task in enumerate(tasks) if task.length < self.limit]
        replies = [Reply(None, problem=TOO_LONG)] * len(tasks)
        for i, scores in zip(fitting, self.score([tasks[i] for i in fitting]), strict=True):
            if by_letter:
                scores = self._add_spellings(questions[i], scores)
            tokens = len(tasks[i].context) + sum(map(len, tasks[i].endings))
            replies[i] = Reply.best_of(scores, tokens)
        return replies

    def close(self) -> None:  # noqa: B027 - memory comes back when the process ends
        pass

    def _encode(self, text: str, special: bool = True) -> Tokens:
        return list(self.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    def _likelihood_task(self, question: Question) -> Task:
        context = self.model.templates.context(question)
        if self.seq2seq:
            return Task(self._encode(context), [self._encode(o, False) for o in question.options])
        # Tokenise each whole text, since context and option may merge where they meet.
        wholes = [self._unended(self._encode(f"{context} {o}")) for o in question.options]
        shared = 0
        while shared < min(map(len, wholes)) - 1 and len({w[shared] for w in wholes}) == 1:
            shared += 1
        start = wholes[0][:shared] or [self.tokenizer.eos_token_id]
        return Task(start, [whole[shared:] for whole in wholes])

    def _letter_task(self, question: Question) -> Task:
        messages = self.model.templates.messages(question, self.model.system)
        if self.chat:  # the template writes its own BOS
            text = self.tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
            context = self._encode(text, special=False)
        else:
            context = self._encode("\n\n".join(message["content"] for message in messages))
            context = context if self.seq2seq else self._unended(context)
        spellings = [self._spellings[letter] for letter in question.letters]
        if not all(spellings):
            raise TwentyQError("Its tokenizer has no single token for a letter: use likelihood.")
        return Task(context, [[token] for tokens in spellings for token in tokens])

    def _unended(self, tokens: Tokens) -> Tokens:
        """Without the end-of-text token that a few tokenizers append."""
        return tokens[:-1] if tokens[-1] == self.tokenizer.eos_token_id else tokens

    @cached_property
    def _spellings(self) -> dict[str, Tokens]:
        """Each letter's tokens: "A" and " A", where either is a single token."""
        forms = {x: [self._encode(x, False), self._encode(f" {x}", False)] for x in LETTERS}
        return {x: sorted({t[0] for t in forms[x] if len(t) == 1}) for x in LETTERS}

    def _add_spellings(self, question: Question, scores: list[float]) -> list[float]:
        ends = np.cumsum([len(self._spellings[letter]) for letter in question.letters])
        return [float(np.logaddexp.reduce(part)) for part in np.split(np.array(scores), ends[:-1])]


def context_limit(model: Model) -> int:
    """The most tokens that a prompt and its answer may take."""
    from transformers import AutoConfig

    if "max_model_len" in model.options:
        return int(model.options["max_model_len"])
    config = AutoConfig.from_pretrained(model.weights, **hub_arguments(model)).get_text_config()
    return min(getattr(config, "max_position_embeddings", None) or MAX_MODEL_LEN, MAX_MODEL_LEN)


def hub_arguments(model: Model) -> dict[str, Any]:
    """A model's own code runs only if its options ask for that."""
    return {
        "revision": None if model.is_folder else model.revision,
        "trust_remote_code": model.options.get("trust_remote_code") is True,
    }
