"""The answers that a study needs: from its source, or from the cache, collecting what it lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from twentyq.answers import MISSING, Answers
from twentyq.cache.convert import read_answers
from twentyq.cache.parts import Run
from twentyq.cache.store import Cache
from twentyq.collection.collect import collect
from twentyq.collection.ledger import find_run, warn_if_degenerate
from twentyq.engines.launch import check_installed
from twentyq.engines.model import Model
from twentyq.engines.revisions import current_revision, known_revision
from twentyq.errors import TwentyQError
from twentyq.imports.plaut import load_plaut
from twentyq.loading import load
from twentyq.questions.benchmarks import Benchmark, load_questions
from twentyq.questions.question import LETTERS, Question
from twentyq.studies.study import Study, name_of


def answers_of(study: Study) -> Answers:
    """Needs neither network nor engine where the cache has it all."""
    answers = _from_source(study) if study.source else _from_cache(study)
    if answers.picks is not None:
        for row, picks in zip(answers.rows, answers.picks, strict=True):
            given = np.flatnonzero(picks != MISSING)
            datasets = [answers.datasets[column] for column in given]
            warn_if_degenerate(f"{row.model} ({row.run})", datasets, [LETTERS[p] for p in picks[given]])
    return answers


def collect_study(study: Study, **options: Any) -> list[dict[str, Any]]:
    """`collect` for the study's models and sample, but for those that came by import."""
    if study.source:
        raise TwentyQError(f"The study {study.study} reads {study.source}: nothing to collect.")
    cache = Cache(study.path(study.cache))
    if not study.models:
        raise TwentyQError(f"The study {study.study} lists no models.")
    models = [model for model in study.model_list() if not _imported(study, model)]
    return collect(models, questions_of(study), cache.path, **options)


def questions_of(study: Study) -> dict[str, Question]:
    """The study's sample with its text. The cache records the ids, for use without the text."""
    cache, found = Cache(study.path(study.cache)), dict[str, Question]()
    folder = study.questions and study.path(study.questions)
    for benchmark in study.benchmark_list():
        questions = load_questions([benchmark], seed=study.sample_seed, folder=folder)
        if not benchmark.path:
            whole = benchmark.sample is None or len(questions) < benchmark.sample
            cache.record_sample(_sample_key(study, benchmark), list(questions), whole)
        found = questions | found
    return found


def lacking(study: Study) -> list[Model]:
    """The runs that would have to be collected."""
    if study.source:
        return []
    ids = _recorded_ids(study)
    return [model for model in study.model_list() if ids is None or not _cached(study, model, ids)]


def _from_source(study: Study) -> Answers:
    if study.source == "plaut":
        answers = load_plaut(study.plaut and study.path(study.plaut))
    else:
        answers = load(study.path(str(study.source)))
    models = [name_of(entry) for entry in study.models]
    answers = answers.subset(models or None, datasets=study.benchmarks or None)
    if study.sample is None:
        return answers
    order = np.random.default_rng(study.sample_seed).permutation(len(answers.questions))
    datasets = np.array(answers.datasets)[order]
    kept = [order[datasets == name][: study.sample] for name in dict.fromkeys(answers.datasets)]
    return answers.take(range(len(answers.rows)), sorted(np.concatenate(kept)))


def _from_cache(study: Study) -> Answers:
    models = study.model_list()
    if len({model.name for model in models}) < 2:
        raise TwentyQError("Telling models apart takes at least two. Add another to the list.")
    ids = _recorded_ids(study)
    runs = [None if ids is None else _cached(study, model, ids) for model in models]
    if ids is None or None in runs:
        wanted = [m for m, run in zip(models, runs, strict=True) if not run and not _imported(study, m)]
        for model in wanted if ids is not None else ():  # say at once what cannot work
            check_installed(model)
            current_revision(model)
        questions = questions_of(study)
        ids = list(questions)
        wanted = [m for m in models if not _cached(study, m, ids)]
        _raise_failures(collect(wanted, questions, study.path(study.cache)))
        runs = [_cached(study, model, ids) for model in models]
    answers = read_answers(Cache(study.path(study.cache)), list({r.id: r for r in runs if r}.values()))
    sampled = set(ids)
    return answers.subset(questions=[id_ for id_ in answers.questions if id_ in sampled])


def _cached(study: Study, model: Model, ids: Sequence[str]) -> Run | None:
    cache = Cache(study.path(study.cache))
    return find_run(cache, model, known_revision(model), ids) or _imported(study, model)


def _imported(study: Study, model: Model) -> Run | None:
    """An imported run serves an entry that gives just a name, and perhaps a run."""
    if model != Model.of({"name": model.name, "run": model.run}, engine=study.engine, protocol=study.protocol):
        return None
    runs = Cache(study.path(study.cache)).runs(model.name)
    first = next((run for run in runs if model.run in (None, run.label)), None)
    return first if first and first.settings.get("engine") == "import" else None


def _recorded_ids(study: Study) -> list[str] | None:
    """The sample's ids without loading a hub benchmark, if the cache has recorded them."""
    ids: list[str] = []
    for benchmark in study.benchmark_list():
        if benchmark.path:
            ids += load_questions([benchmark], seed=study.sample_seed)
            continue
        known = Cache(study.path(study.cache)).sample(_sample_key(study, benchmark))
        if not known or not (known["whole"] or len(known["ids"]) >= (benchmark.sample or np.inf)):
            return None
        ids += known["ids"][: benchmark.sample]
    return ids


def _sample_key(study: Study, benchmark: Benchmark) -> str:
    parts = (benchmark.hub, benchmark.config, benchmark.split, f"seed{study.sample_seed}")
    return "-".join(filter(None, parts))


def _raise_failures(summary: list[dict[str, Any]]) -> None:
    if failures := [f"{line['model']}: {line['error']}" for line in summary if line["error"]]:
        raise TwentyQError(
            "\n".join(["Some models failed. The others' answers are saved; mend or drop these:", *failures])
        )
