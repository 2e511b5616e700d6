"""From one row of a benchmark, recognised by its fields, to a Question."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from twentyq.errors import TwentyQError, listing, warn
from twentyq.questions.question import LETTERS, Question, normalise

Row = Mapping[str, Any]

TEXT = ("question", "text", "prompt", "query")
OPTIONS = ("options", "choices")
GOLD = ("gold", "answer", "answerkey", "answer_key", "label", "correct", "correct_answer", "target")
YES_NO = {
    "yes": 0,
    "true": 0,
    "y": 0,
    "1": 0,
    "1.0": 0,
    "no": 1,
    "false": 1,
    "n": 1,
    "0": 1,
    "0.0": 1,
}
NUMBER = r"\d+(\.0)?"
NO_LABEL = ("", "-1", "-1.0")


def to_question(row: Row, benchmark: str, first_index: int | None = 0) -> Question:
    """Read any known layout. `first_index` is the number that labels the first option, or None
    if a number in the label is the right option's text."""
    if {"ctx", "endings", "activity_label"} <= row.keys():
        text = without_marks(f"{row['activity_label']}: {row['ctx']}")
        options = [without_marks(ending) for ending in _as_list(row["endings"])]
        return Question(benchmark, text, tuple(options), _index(row.get("label"), options), True)
    if {"goal", "sol1", "sol2"} <= row.keys():
        options = [_text(row["sol1"]), _text(row["sol2"])]
        return Question(
            benchmark, _text(row["goal"]), tuple(options), _index(row.get("label"), options)
        )
    if {"question", "opa", "opb", "opc", "opd"} <= row.keys():
        options = [_text(row[f"op{letter}"]) for letter in "abcd"]
        gold = _index(row.get("cop"), options, first_index)
        return Question(benchmark, _text(row["question"]), tuple(options), gold)
    return _general(row, benchmark, first_index)


def without_marks(text: str) -> str:
    """Drop WikiHow's `[header]`-style marks from HellaSwag. A title starts a new sentence."""
    return re.sub(r"\[[^\]]*\]", " ", re.sub(r"\.?\s*\[title\]", ". ", text))


def label_is_text(row: Row) -> bool:
    return isinstance(_first(row, GOLD), str)


def _general(row: Row, benchmark: str, first_index: int | None) -> Question:
    """MMLU, ARC, BoolQ and users' own files: a text, options if not yes/no, perhaps a label."""
    if not any(name in row for name in TEXT):
        raise TwentyQError(
            f"No question column among {listing(row)}. Name it `question`, with the options in "
            "`options` or in columns A, B, C…, and the right one in `answer`."
        )
    text = f"{_text(row.get('passage'))} {_text(_first(row, TEXT))}"
    label, listed = _first(row, GOLD), _first(row, OPTIONS)
    if isinstance(listed, Mapping):
        names, options = (
            list(listed.get("label", listed)),
            list(listed.get("text", listed.values())),
        )
        label = LETTERS[names.index(label)] if label in names else label
    else:
        options = _option_columns(row) if _text(listed) == "" else _as_list(listed)
    if options:
        return Question(benchmark, text, tuple(options), _gold(label, options, first_index))
    answer = _text(label).lower()
    if answer and answer not in YES_NO:
        raise TwentyQError(
            f"The question has no options and its answer {label!r} is neither yes nor no. "
            "Give the options in `options` or in columns A, B, C…"
        )
    unread = [n for n in row if n not in (*TEXT, *GOLD, "passage", "id", "") and _text(row[n])]
    if unread and not answer.isalpha():
        warn(f"{benchmark} is read as yes/no questions: none of {listing(unread)} names options.")
    return Question(benchmark, text, ("yes", "no"), YES_NO.get(answer))


def _option_columns(row: Row) -> list[str]:
    found = {}
    for name, value in row.items():
        if match := re.fullmatch(r"([a-z])|(?:option|choice|answer)_?([a-z]|\d+)", name):
            found[(match[1] or match[2]).zfill(2)] = _text(value)
    options = [found[key] for key in sorted(found)]
    while options and not options[-1]:
        options.pop()
    return options


def _gold(label: object, options: Sequence[str], first_index: int | None) -> int | None:
    """A letter, else an option's text, else an index."""
    name, texts = _text(label).casefold(), [normalise(option).casefold() for option in options]
    if len(name) == 1 and name.upper() in LETTERS[: len(options)]:
        return LETTERS.index(name.upper())
    if name and name in texts and (first_index is None or not re.fullmatch(NUMBER, name)):
        return texts.index(name)
    if name in YES_NO and not name[0].isdigit() and sorted(texts) == ["no", "yes"]:
        return texts.index(("yes", "no")[YES_NO[name]])
    return _index(label, options, first_index)


def _index(label: object, options: Sequence[str], first_index: int | None = 0) -> int | None:
    name = _text(label)
    if name in NO_LABEL:
        return None
    if first_index is not None and re.fullmatch(NUMBER, name):
        index = int(float(name)) - first_index
        if 0 <= index < len(options):
            return index
    raise TwentyQError(
        f"The answer {label!r} is none of the {len(options)} options. "
        "Give the right option's letter or its text."
    )


def _as_list(value: Any) -> list[str]:
    """Options as a list, or in one cell as a JSON or Python list, or parted by `|`."""
    if isinstance(value, str):
        if not value.lstrip().startswith("["):
            return value.split("|")
        try:
            value = json.loads(value)
        except ValueError:
            quoted = re.findall(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""", value)
            value = [re.sub(r"\\(['\"\\])", r"\1", one or two) for one, two in quoted] or [value]
    return [_text(item) for item in value]


def _first(row: Row, names: Sequence[str]) -> Any:
    return next((row[name] for name in names if name in row), None)


def _text(value: object) -> str:
    absent = value is None or (isinstance(value, float) and value != value)
    return "" if absent else normalise(value)
