"""Tell whether two black-box LLMs are the same model, with a few ordinary questions.

Names load on first use, so that `import twentyq` and `twentyq --help` answer at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from twentyq.answers import Answers as Answers
    from twentyq.audit.asking import asker as asker
    from twentyq.audit.identify import Identification as Identification
    from twentyq.audit.identify import identify as identify
    from twentyq.audit.reference import Reference as Reference
    from twentyq.audit.reference import enroll as enroll
    from twentyq.audit.report import write_report as write_report
    from twentyq.audit.transcript import recheck as recheck
    from twentyq.audit.transcript import save_transcript as save_transcript
    from twentyq.audit.verdict import Verdict as Verdict
    from twentyq.audit.verify import compare as compare
    from twentyq.audit.verify import verify as verify
    from twentyq.cache.store import Cache as Cache
    from twentyq.collection.collect import collect as collect
    from twentyq.engines.model import Model as Model
    from twentyq.engines.replies import read_choice as read_choice
    from twentyq.errors import TwentyQError as TwentyQError
    from twentyq.errors import TwentyQWarning as TwentyQWarning
    from twentyq.evaluation import Evaluation as Evaluation
    from twentyq.evaluation import evaluate as evaluate
    from twentyq.game import Game as Game
    from twentyq.game import adaptive_game as adaptive_game
    from twentyq.imports.plaut import load_plaut as load_plaut
    from twentyq.loading import import_answers as import_answers
    from twentyq.loading import load as load
    from twentyq.pool import Pool as Pool
    from twentyq.questions.benchmarks import load_questions as load_questions
    from twentyq.questions.question import Question as Question
    from twentyq.selection import METHODS as METHODS
    from twentyq.selection import Selection as Selection
    from twentyq.selection import select as select
    from twentyq.studies.gather import answers_of as answers_of
    from twentyq.studies.runner import make_figures as make_figures
    from twentyq.studies.study import Study as Study

_HOMES = {
    "Answers": "answers",
    "asker": "audit.asking",
    "Identification": "audit.identify",
    "identify": "audit.identify",
    "Reference": "audit.reference",
    "enroll": "audit.reference",
    "write_report": "audit.report",
    "recheck": "audit.transcript",
    "save_transcript": "audit.transcript",
    "Verdict": "audit.verdict",
    "compare": "audit.verify",
    "verify": "audit.verify",
    "Cache": "cache.store",
    "collect": "collection.collect",
    "Model": "engines.model",
    "read_choice": "engines.replies",
    "TwentyQError": "errors",
    "TwentyQWarning": "errors",
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "Game": "game",
    "adaptive_game": "game",
    "load_plaut": "imports.plaut",
    "import_answers": "loading",
    "load": "loading",
    "Pool": "pool",
    "load_questions": "questions.benchmarks",
    "Question": "questions.question",
    "METHODS": "selection",
    "Selection": "selection",
    "select": "selection",
    "answers_of": "studies.gather",
    "make_figures": "studies.runner",
    "Study": "studies.study",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twentyq' has no attribute {name!r}")
    return getattr(importlib.import_module(f"twentyq.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
