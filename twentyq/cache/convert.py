"""Between the cache's files and `Answers`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twentyq.answers import MISSING, Answers, Row
from twentyq.cache.parts import ANSWER, Run
from twentyq.cache.store import Cache, names_of
from twentyq.errors import TwentyQError
from twentyq.questions.question import LETTERS


def read_answers(cache: Cache, runs: Sequence[Run] | None = None) -> Answers:
    """These runs, or all. Questions are sorted by benchmark and id."""
    named = names_of(cache.runs() if runs is None else list(runs))
    if not named:
        raise TwentyQError(f"{cache.path} holds no answers. Fill it with `twentyq collect`.")
    return assemble(
        [Row(r.model, name, r.settings) for name, r in named], (cache.read(r) for _, r in named)
    )


def assemble(rows: list[Row], tables: Iterable[pa.Table]) -> Answers:
    """Each table is one row's answers. Only one table's strings are in memory at a time."""
    ids, datasets = pa.array([], pa.string()), list[str]()
    packed = []
    for table in tables:
        place = pc.index_in(table["question_id"], ids)
        if place.null_count:
            new = table.filter(place.is_null())
            ids = pa.concat_arrays([ids, *new["question_id"].chunks])
            datasets += new["dataset"].to_pylist()
            place = pc.index_in(table["question_id"], ids)
        grade = table["correct"].cast(pa.int8()).fill_null(MISSING)
        pick = pc.index_in(table["choice"], pa.array(LETTERS)).cast(pa.int8()).fill_null(MISSING)
        packed.append([np.array(column) for column in (place, grade, pick, table["margin"])])

    shape = len(rows), len(ids)
    grades, picks = np.full(shape, MISSING, np.int8), np.full(shape, MISSING, np.int8)
    margins = np.full(shape, np.nan, np.float32)
    for i, (at, *values) in enumerate(packed):
        grades[i, at], picks[i, at], margins[i, at] = values
    graded, picked = (grades != MISSING).any(), (picks != MISSING).any()
    answers = Answers(
        rows,
        ids.to_pylist(),
        datasets,
        grades if graded or not picked else None,
        picks if picked else None,
        None if np.isnan(margins).all() else margins,
    )
    order = sorted(range(len(ids)), key=lambda c: (datasets[c], answers.questions[c]))
    return answers.take(range(len(rows)), order)


def write_answers(cache: Cache, answers: Answers, label: str | None = None) -> int:
    """Add other people's answers, and count the new ones. Nothing is written on a conflict."""
    if label and len(answers.rows) > len(answers.models):
        raise TwentyQError("A model has several runs here, so one run name cannot serve them all.")
    planned: dict[str, tuple[Run, pa.Table, dict[str, str]]] = {}
    for i, row in enumerate(answers.rows):
        settings = {"engine": "import", **row.settings}
        prompts, rows = settings.pop("prompts", {}), _table(answers, i)
        wanted = Run(row.model, label or row.run, settings)
        candidates = [wanted]
        if prompts and not label:  # a harness pass has no name of its own, so any like run will do
            candidates = [run for run in cache.runs(row.model) if run.settings == settings]
            candidates += [wanted, replace(wanted, label=f"{row.run}-again-{len(candidates)}")]
        run = next(
            (r for r in candidates if r.id not in planned and _fits(cache, r, rows, prompts)), None
        )
        if run is None:
            raise TwentyQError(
                f"The cache has other answers from {row.model} in run {wanted.label!r}, and a run "
                "is never a blend. Import these under another name, with --run NAME."
            )
        planned[run.id] = run, rows, prompts
    for run, _, prompts in planned.values():
        cache.record_prompts(run, prompts)
    return sum(cache.extend(run, rows) for run, rows, _ in planned.values())


def _table(answers: Answers, row: int) -> pa.Table:
    frame = answers.take([row], range(len(answers.questions))).to_frame()
    frame = frame.reindex(columns=ANSWER.names).astype(object)
    blank = frame["choice"].isna() & frame["correct"].isna()
    frame["problem"] = blank.map({True: "not given", False: None})
    return pa.Table.from_pandas(frame, ANSWER, preserve_index=False)


def _fits(cache: Cache, run: Run, rows: pa.Table, prompts: dict[str, str]) -> bool:
    """Whether these rows contradict neither the run's answers nor its prompts."""
    both = rows.join(cache.read(run), "question_id", right_suffix="_old")
    clash = any(
        pc.any(pc.not_equal(both[c], both[f"{c}_old"])).as_py() for c in ("choice", "correct")
    )
    return not clash and all(
        prompts.get(task, old) == old for task, old in cache.prompts(run).items()
    )
