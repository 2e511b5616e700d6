"""Studies, the shipped cache, and every notebook through papermill."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import twentyq
from tests.support import ROOT, SMALL, data, leaderboard, sums, write_questions
from twentyq import Study, TwentyQError, answers_of, make_figures
from twentyq.engines import launch
from twentyq.studies import gather
from twentyq.studies.study import PARAMETERS

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
GPT2 = ["openai-community/gpt2", "distilbert/distilgpt2"]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for part in ("notebooks", "results/cache"):
        shutil.copytree(ROOT / part, tmp_path / part)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_shipped_cache():
    cache = ROOT / "results" / "cache"
    answers = twentyq.load(cache).subset(
        [m.name for m in Study.open().model_list() if m.run == "base"]
    )
    assert len(answers.models) == 8 and (answers.summary()["answered"] >= 1990).all()
    assert (
        min(pd.Series(answers.datasets).value_counts()) >= 500 and len(set(answers.datasets)) == 4
    )
    assert sum(answers.rows[i].settings["engine"] == "vllm" for i in answers.primary) >= 6
    assert (
        len(answers.rows_of(SMALL)) >= 4
        and len(answers.rows_of(SMALL.removesuffix("-Instruct"))) >= 3
    )
    assert sum(map(len, files(cache).values())) < 5e6


def test_the_default_study_needs_no_engine_benchmark_or_hub(clone, monkeypatch):
    for name in ("load_questions", "collect", "current_revision"):
        monkeypatch.setattr(gather, name, None)
    assert answers_of(Study.open()).correct.shape == (8, 2000)
    assert answers_of(Study.open(models=" ".join(GPT2), sample=30, seed=5)).correct.shape == (
        2,
        120,
    )
    assert {line["status"] for line in gather.collect_study(Study.open())} == {"cached"}


def test_the_recorded_sample_is_the_benchmarks_own(clone):
    sample = twentyq.load_questions(size=40, folder=data("questions"))
    assert set(answers_of(Study.open(sample=40)).questions) == set(sample)


def test_changed_parameters_write_beside_the_studys_results(clone):
    same = [Study.open(), Study.open(sample=500), Study.open(questions="elsewhere")]
    assert {study.folder for study in same} == {clone / "results" / "small"}
    changed = [Study.open(models=GPT2), Study.open(models=str(GPT2)), Study.open(repeats=9)]
    assert len({study.folder for study in same + changed}) == 3


def test_a_new_model_list_collects_only_what_is_new(clone, mock):
    write_questions(clone / "q.jsonl", sums(9))
    (clone / "t.csv").write_text("id,dataset,theirs\n" + "".join(f"{q.id},q,1\n" for q in sums(9)))
    twentyq.import_answers("t.csv", "results/cache")
    for names, calls in (("ab", 18), ("abc", 27)):
        study = Study.open(
            models=["theirs", *(f"{n}@{mock.url},protocol=letter" for n in names)],
            benchmarks="q.jsonl",
        )
        assert answers_of(study).models == ["theirs", *names] and len(mock.seen) == calls


def test_another_copy_of_a_benchmark_leaves_the_recorded_sample_alone(clone):
    (clone / "qs" / "piqa").mkdir(parents=True)
    rows = [{"goal": f"g{i}", "sol1": "a", "sol2": "b", "label": 0} for i in range(9)]
    pd.DataFrame(rows).to_parquet(clone / "qs" / "piqa" / "validation.parquet")
    assert len(gather.questions_of(Study.open(benchmarks="piqa", questions="qs"))) == 9
    assert files(clone / "results" / "cache") == files(ROOT / "results" / "cache")


def test_the_papers_study_is_ready_to_run():
    study = Study.open("paper")
    assert len(study.model_list()) == 22 and sum(b.sample for b in study.benchmark_list()) == 76_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modles": []}, "Did you mean 'models'"),
        ({"models": GPT2[:1]}, "at least two"),
        ({"models": GPT2 * 2}, "listed twice"),
        ({"models": [*GPT2, "./no/such/folder"]}, "not a folder"),
        ({"models": [{"name": "m", "egnine": "x"}]}, "Did you mean 'engine'"),
        ({"benchmarks": ["piqqa"]}, "Did you mean 'piqa'"),
        ({"repeats": "many"}, "whole number"),
        ({"protocol": "chat"}, "Unknown protocol"),
    ],
)
def test_bad_parameters_are_explained_before_any_long_work(clone, monkeypatch, changes, message):
    monkeypatch.setattr(launch, "start", None)
    monkeypatch.setattr(gather, "load_questions", None)
    with pytest.raises(TwentyQError, match=message):
        make_figures(**changes)
    assert not (clone / "build").exists()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_stored_clean_and_take_every_parameter(path):
    cells = json.loads(path.read_text())["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    (cell,) = (c for c in cells if "parameters" in c["metadata"].get("tags", []))
    exec("".join(cell["source"]), {}, names := {})
    assert set(names) == set(PARAMETERS)


@pytest.mark.slow
def test_every_notebook_runs_and_a_rerun_redraws_only_what_is_gone(clone, capfd):
    small = {"sample": 60, "repeats": 10, "splits": 3, "k": 8}
    folder = make_figures(**small)
    drawn = files(folder)
    for name in (
        "fig1",
        "fig2",
        "fig2a",
        "fig2b",
        "fig2c",
        "fig3",
        "fig4",
        "methods",
        "game",
        "flips",
    ):
        assert all((folder / f"{name}.{kind}").exists() for kind in ("png", "pdf", "csv"))
    for name in ("fig4.png", "fig2b.pdf", "README.md"):
        (folder / name).unlink()
    capfd.readouterr()
    make_figures(**small)
    assert capfd.readouterr().err.count("running") == 2 and files(folder) == drawn


@pytest.mark.slow
def test_two_identical_models_with_awkward_names_and_few_questions(clone):
    column = leaderboard(1, 5)[0]
    pd.DataFrame({"id": list("vwxyz"), "=1+1 $a_^$": column, "<b>|x": column}).to_csv(
        "t.csv", index=False
    )
    (clone / "odd.yaml").write_text("source: t.csv\nrepeats: 5\n")
    folder = make_figures("odd.yaml")
    readme = (folder / "README.md").read_text()
    assert "No question separates" in readme and "<b>" not in readme
    assert "'=1+1" in (folder / "fig4.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("notebook", ["00-start", "01-distribution"])
def test_papermill_by_hand_with_another_model_list(clone, notebook):
    command = [sys.executable, "-m", "papermill", f"notebooks/{notebook}.ipynb", "out.ipynb"]
    subprocess.run(
        [*command, "-f", "notebooks/studies/small.yaml", "-p", "models", str(GPT2)], check=True
    )
    assert "2 models" in (clone / "out.ipynb").read_text()
    assert not (clone / "results" / "small").exists()
