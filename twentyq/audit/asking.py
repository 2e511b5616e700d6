"""Ways to make an `ask`: a function from a question's id to a letter, a bool or None."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from twentyq.answers import Answer, Answers, decode
from twentyq.engines import launch
from twentyq.engines.base import Engine, Reply
from twentyq.engines.model import PROTOCOLS, Model
from twentyq.engines.replies import read_choice
from twentyq.errors import TwentyQError
from twentyq.questions.question import LETTERS, Question

if TYPE_CHECKING:
    from twentyq.audit.reference import Reference

Ask = Callable[[str], Any]


class Replay:
    """A recorded run. It has no answer to a question that it was never asked."""

    def __init__(self, answers: Answers, row: int, on: str | None = None) -> None:
        self.answers, self.row, self.on = answers, row, on or answers.finest
        self.name = f"{answers.rows[row].model} (recorded run {answers.rows[row].run})"
        self.protocol = answers.rows[row].settings.get("protocol")

    def __call__(self, id_: str) -> Answer:
        column = self.answers.column.get(id_)
        return (
            None
            if column is None
            else decode(self.answers.codes(self.on)[self.row, column], self.on)
        )


class Live:
    """A model behind any engine, which starts at the first question. Use it in a `with`."""

    def __init__(self, model: Model, text: Mapping[str, Question]) -> None:
        if not text:
            raise TwentyQError(
                "A live model needs the questions' text, and none is at hand. Load or enrol with "
                "the benchmarks (`questions=`, or --questions). A table without text supports "
                "replayed audits only."
            )
        launch.check_installed(model)
        self.model, self.text = model, text
        self.name = model.name + f" at {model.base_url}" * bool(model.base_url)
        self.protocol = model.protocol
        self.engine: Engine | None = None
        self.last = Reply(None, calls=0)

    def __call__(self, id_: str) -> str | None:
        if id_ not in self.text:
            raise TwentyQError(f"The text of question {id_!r} is not at hand.")
        self.engine = self.engine or launch.start(self.model)
        (self.last,) = self.engine.answer([self.text[id_]])
        return self.last.choice

    def close(self) -> None:
        if self.engine:
            self.engine.close()
            self.engine = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def asker(
    model: Model | str | Mapping[str, Any],
    questions: "Reference | Answers | Mapping[str, Question]",
) -> Live:
    """An `ask` for a local model or an endpoint, such as `"NAME@https://host/v1"`.

    `questions` supplies the text. A reference or `Answers` also supplies the protocol and the
    prompt, where `model` states none.
    """
    if isinstance(questions, Mapping):
        return Live(Model.of(model), questions)
    if isinstance(questions, Answers):
        runs = [questions.rows[row].settings for row in questions.primary]
        commonest = statistics.mode(run.get("protocol") for run in runs)
        known = {**next(run for run in runs if run.get("protocol") == commonest), "system": None}
    else:
        known = questions.settings
    protocol = known.get("protocol") if known.get("protocol") in PROTOCOLS else None
    defaults = {
        "protocol": protocol,
        "wording": known.get("templates"),
        "system": known.get("system"),
    }
    return Live(Model.of(model, **defaults), questions.text)


@dataclass(frozen=True)
class Given:
    """An answer as an audit records it. None is unusable, and `reply` may say why."""

    answer: Answer
    reply: str | None = None
    calls: int = 1
    tokens: int = 0


def put(ask: Ask, id_: str, on: str, question: Question | None) -> Given:
    """Ask once. Any text but a letter of the question's own goes through `read_choice`."""
    raw = Replay(ask.answers, ask.row, on)(id_) if isinstance(ask, Replay) else ask(id_)
    if isinstance(ask, Live):
        if on != "choice":
            raise TwentyQError("These answers record only right or wrong: audit recorded runs.")
        return Given(raw, ask.last.text or ask.last.problem, ask.last.calls, ask.last.tokens)
    if raw is None or raw != raw:
        return Given(None)
    if on == "choice" and isinstance(raw, str):
        options = question.options if question else tuple(LETTERS)
        choice = (
            raw if len(raw) == 1 and raw in LETTERS[: len(options)] else read_choice(raw, options)
        )
        return Given(choice, None if raw == choice else raw[:2000])
    if on == "correct" and isinstance(raw, int | float | np.number | np.bool_) and raw in (0, 1):
        return Given(bool(raw))
    wanted = "an option's letter" if on == "choice" else "True for right or False for wrong"
    raise TwentyQError(f"`ask` returned {raw!r}. Here it must return {wanted}, or None.")


def name_of(ask: Ask, otherwise: str) -> str:
    return ask.name if isinstance(ask, Replay | Live) else otherwise


def check_protocols(*sides: tuple[str, str | None]) -> None:
    """Each side is a name and its protocol, if known."""
    known = [(name, protocol) for name, protocol in sides if protocol]
    if len({protocol for _, protocol in known}) > 1:
        (one, its), (other, theirs) = known[0], next(s for s in known if s[1] != known[0][1])
        raise TwentyQError(
            f"{one} answers by {its} and {other} by {theirs}. Even one model differs between "
            "protocols, so the audit is refused. Ask both under the same protocol."
        )
