"""Any OpenAI-compatible endpoint: `letter` over chat, `likelihood` over completions with echo."""

import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from twentyq.engines.base import FAILED, REFUSED, TOO_LONG, UNREADABLE, Reply
from twentyq.engines.calls import GIVE_UP, Caller, CallFailed, Rejected
from twentyq.engines.model import OPERATIONAL, Model
from twentyq.engines.replies import read_choice
from twentyq.errors import TwentyQError, warn
from twentyq.questions.question import Question

SHORT, LONG = 16, 4096  # tokens allowed for a reply: at first, and once one was cut off
LIMITS = ("max_tokens", "max_completion_tokens")
OVERFLOW = (
    r"context[ _](length|window|size)|(prompt|input|message).{0,40}too long"
    r"|maximum model length|too many (input )?tokens"
)
NO_ECHO = "The endpoint does not echo the prompt's logprobs, which likelihood needs: use letter."


class Endpoint:
    """Adapts to what the server refuses, and keeps the outcome in `facts`."""

    def __init__(self, model: Model) -> None:
        self.model, self.caller = model, Caller(model)
        self.chat = model.protocol == "letter"
        self.parameters: dict[str, Any] = {"temperature": 0, "seed": 0}
        if self.chat:
            self.parameters |= {"logprobs": True, "top_logprobs": 20, "max_tokens": SHORT}
        else:
            self.parameters |= {"echo": True, "logprobs": 1, "max_tokens": 1}
        if "max_completion_tokens" in model.options:
            del self.parameters["max_tokens"]
        self.parameters |= {k: v for k, v in model.options.items() if k not in OPERATIONAL}
        self.dropped: set[str] = set()
        self.threads = ThreadPoolExecutor(int(model.options.get("concurrency", 4)))
        self.settled, self.refusals = False, 0

    @property
    def facts(self) -> dict[str, Any]:
        return {"precision": self.model.dtype, "dropped": sorted(self.dropped)}

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        """One at a time until the server's whims are known, then several at once."""
        replies: list[Reply] = []
        while not self.settled and len(replies) < len(questions):
            replies.append(self._ask(questions[len(replies)]))
        return replies + list(self.threads.map(self._ask, questions[len(replies) :]))

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)
        self.caller.close()

    def _ask(self, question: Question) -> Reply:
        spent = {"calls": 0, "tokens": 0}
        try:
            reply = self._exchange(question, spent)
            if reply.problem not in (TOO_LONG, REFUSED):
                self.settled, self.refusals = True, 0
        except CallFailed as error:
            reply = Reply(None, problem=FAILED, text=str(error))
        return replace(reply, calls=spent["calls"], tokens=spent["tokens"])

    def _exchange(self, question: Question, spent: dict[str, int]) -> Reply:
        words = self.model.templates
        prompts = [f"{words.context(question)} {option}" for option in question.options]
        asked = (
            {"messages": words.messages(question, self.model.system)}
            if self.chat
            else {"prompt": prompts}
        )
        while True:
            sent = dict(self.parameters)
            try:
                choices = self.caller.post(
                    "/chat/completions" if self.chat else "/completions", asked | sent, spent
                )
            except Rejected as error:
                if re.search(OVERFLOW, str(error), re.I) and _limit_of(sent) != LONG:
                    return Reply(None, problem=TOO_LONG, text=str(error))
                if self._adapt(str(error), sent):
                    continue
                # A content filter refuses a question here and there. Many in a row mean more.
                self.refusals += 1
                if self.refusals >= (20 if self.settled else GIVE_UP):
                    raise TwentyQError(f"The endpoint refuses the request: {error}") from None
                return Reply(None, problem=REFUSED, text=str(error))
            if not self.chat:
                return _likeliest(choices, len(prompts))
            reply = _chat_reply(choices[0], question, self.caller.redact)
            cut = not reply.text or choices[0].get("finish_reason") == "length"
            if reply.choice or not cut or _limit_of(sent) != SHORT:
                return reply
            # A reasoning model spent the limit on thinking, or a talkative one on a preamble.
            self.parameters = self.parameters | {name: LONG for name in LIMITS if name in sent}

    def _adapt(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Change the parameter that the server names, and say whether to try again."""
        fresh = dict(self.parameters)
        named = [name for name in sent if re.search(rf"(?<![a-z_]){name}\b", complaint, re.I)]
        renamed = re.search("support|instead", complaint, re.I)
        overflow = re.search(OVERFLOW, complaint, re.I)
        if _limit_of(sent) == LONG and (
            overflow or (set(named) & set(LIMITS) and not renamed)
        ):  # a small window
            fresh |= {name: LONG // 16 for name in LIMITS if name in sent}
        elif self.chat and "max_tokens" in named:
            fresh["max_completion_tokens"] = fresh.pop("max_tokens", sent["max_tokens"])
        elif "top_logprobs" in named and sent["top_logprobs"] > 5:
            fresh["top_logprobs"] = 5
        elif self.chat and re.search("log.?prob", complaint, re.I) and "logprobs" in sent:
            fresh = {name: value for name, value in fresh.items() if "logprobs" not in name}
            self.dropped.add("logprobs")
        elif name := next((n for n in ("temperature", "seed") if n in named), None):
            fresh.pop(name, None)
            self.dropped.add(name)
            if name == "temperature":
                warn(f"{self.model.name} refuses temperature 0, so its answers may be noisier.")
        elif not self.chat and {"echo", "logprobs"} & set(named):
            raise TwentyQError(NO_ECHO)
        else:
            return False
        self.parameters = fresh
        return True


def _limit_of(parameters: dict[str, Any]) -> int:
    return max(parameters.get(name) or 0 for name in LIMITS)


def _chat_reply(choice: dict[str, Any], question: Question, redact: Callable[[str], str]) -> Reply:
    message = choice.get("message")
    text = message.get("content") if isinstance(message, dict) else None
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
    letter = read_choice(text, question.options)
    if choice.get("finish_reason") == "length" and not re.match(
        rf"\W*(\w+: )?\W*{letter}\b", str(text)
    ):
        letter = None  # a reply that was cut off counts only if it opened with its choice
    words = redact(text)[:2000] if isinstance(text, str) else None
    if letter is None:
        return Reply(None, problem=UNREADABLE, text=words)
    return Reply(letter, _margin(choice.get("logprobs"), letter, question.letters), text=words)


def _margin(logprobs: Any, letter: str, letters: str) -> float | None:
    """The letter's lead where it was written. "A" and " A" are one option."""
    try:
        token = next(t for t in logprobs["content"] if t["token"].strip(" (*\n") == letter)
        tops = [
            (top["token"].strip(" (*\n"), float(top["logprob"])) for top in token["top_logprobs"]
        ]
        scores = {
            x: np.logaddexp.reduce([p for t, p in tops if t == x] or [-np.inf]) for x in letters
        }
        own, floor = scores.pop(letter), min(p for _, p in tops)  # an unlisted letter lies lower
    except (AttributeError, KeyError, StopIteration, TypeError, ValueError):
        return None
    margin = float(own) - max(floor, *map(float, scores.values()))
    return max(0.0, margin) if math.isfinite(margin) and len(tops) > 1 else None


def _likeliest(choices: list[dict[str, Any]], count: int) -> Reply:
    """Sum each echoed prompt from where the prompts part. The generated token is left out."""
    try:
        scored = [choice["logprobs"] for choice in sorted(choices, key=lambda c: c.get("index", 0))]
        echoes = [list(zip(s["tokens"], s["token_logprobs"], strict=True))[:-1] for s in scored]
        shortest = min(map(len, echoes))
        if len(echoes) != count or shortest < 2:
            raise TwentyQError(NO_ECHO)
        shared = 1  # the first token has no logprob
        while shared < shortest - 1 and len({echo[shared][0] for echo in echoes}) == 1:
            shared += 1
        return Reply.best_of([math.fsum(p for _, p in echo[shared:]) for echo in echoes])
    except (KeyError, TypeError, ValueError):
        raise TwentyQError(NO_ECHO) from None
