import json
import subprocess
import sys

import pytest

import twentyq
from tests.servers import chat, free_port
from tests.support import sums, write_questions
from twentyq.cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        status = main(list(map(str, arguments)))
        cli.out, cli.err = capsys.readouterr()
        return status

    return cli


@pytest.fixture
def enrolled(cli, mock, tmp_path):
    """Three made-up models behind the mock, of which `a` is enrolled."""
    write_questions(tmp_path / "q.jsonl", sums(150))
    assert cli("collect", f"b@{mock.url}", f"c@{mock.url}", "--benchmarks", "q.jsonl") == 0
    assert (
        cli("enroll", f"a@{mock.url}", "--questions", "q.jsonl", "--sample", 150, "-o", "a.json")
        == 0
    )
    return "a.json"


def test_importing_and_help_load_nothing_heavy():
    code = "import sys, twentyq.cli.main; print(*sys.modules)\n"
    code += "from twentyq import *; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    first, then = (set(line.split()) for line in output.splitlines())
    assert not {"numpy", "pandas"} & first
    assert (
        "numpy" in then and not {"torch", "vllm", "datasets", "matplotlib", "ray", "openai"} & then
    )


def test_select(cli, tmp_path):
    (tmp_path / "t.csv").write_text("id,a,b,c\nx,1,0,0\ny,1,1,1\n")
    assert cli("select", "t.csv", "--method", "optimal", "-k", 5, "--seed", 0, "--json") == 0
    result = json.loads(cli.out)
    assert (result["questions"], result["twins"], result["proven"]) == (["x"], [["b", "c"]], True)
    assert cli("select", "t.csv") == 0 and "No question separates b, c" in cli.out
    assert cli("import", "t.csv") == cli("runs", "--json") == 0
    assert [line["model"] for line in json.loads(cli.out)] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "arguments",
    [
        "select no.csv",
        "verify no.json x",
        "collect",
        "collect m --benchmarks mmul",
        "collect m,dtpye=x",
        "collect m --shard 1",
        "collect m --set sed=1",
        "collect m --engine vlm",
        "collect m,options.timeout=30s",
        "collect m@http://127.0.0.1:x/v1",
        "identify recorded:nobody",
        "enroll recorded:nobody",
        "import .",
    ],
)
def test_an_error_is_one_message_and_status_2(cli, arguments):
    assert cli(*arguments.split()) == 2
    assert cli.out == "" and cli.err.startswith("error: ") and cli.err.count("\n") == 1


def test_a_crash_is_never_mistaken_for_different(cli, monkeypatch):
    monkeypatch.setattr(twentyq, "load", None, raising=False)
    assert cli("select", "x") == 2


def test_each_verdict_has_its_exit_status(cli, mock, enrolled):
    assert cli("verify", enrolled, f"a@{mock.url}") == 0
    assert cli.out.startswith("Consistent") and "tokens" in cli.out and "What is" in cli.out
    assert (
        cli(
            "verify",
            enrolled,
            f"z@{mock.url}",
            "--seed",
            0,
            "--transcript",
            "t.json",
            "--report",
            "r.html",
        )
        == 1
    )
    verdict = cli.out
    assert cli("recheck", "t.json", "--reference", enrolled) == 1 and cli.out == verdict
    assert cli("verify", enrolled, "recorded:a") == 0
    assert cli("verify", enrolled, f"a@http://127.0.0.1:{free_port()}/v1,options.retries=0") == 3
    mock.respond = lambda _: (401, "no")
    assert cli("verify", enrolled, f"a@{mock.url}") == 2


def test_compare_and_identify(cli, mock, enrolled):
    known = ["--questions", "q.jsonl", "--seed", 0]
    assert cli("compare", f"y@{mock.url}", f"y@{mock.url},wording=reworded", *known) == 0
    assert cli("compare", f"y@{mock.url}", f"z@{mock.url}", "--tolerance", 0, *known) == 1
    assert cli("identify", f"b@{mock.url}", *known, "--json") == 0
    assert json.loads(cli.out)["model"] == "b"
    assert cli("identify", f"b@http://127.0.0.1:{free_port()}/v1,options.retries=0", *known) == 3


def test_nothing_is_spent_or_overwritten_by_mistake(cli, mock, enrolled):
    mock.seen.clear()
    assert cli("enroll", "a", "-o", enrolled) == 2 and "--force" in cli.err
    assert cli("verify", enrolled, f"a@{mock.url}", "--report", f"{enrolled}/r.html") == 2
    assert cli("verify", enrolled, f"a@{mock.url}", "--transcript", enrolled) == 2
    assert not mock.seen


def test_enrolling_again_says_when_it_asked_nothing(cli, mock, enrolled):
    again = ["--questions", "q.jsonl", "--sample", 150, "-o", enrolled, "--force"]
    assert cli("enroll", f"a@{mock.url}", *again) == 0 and "none was asked" in cli.err
    assert cli("enroll", f"a@{mock.url},run=new,system=Be brief", *again) == 0
    assert cli("verify", enrolled, f"a@{mock.url}") == 0
    assert mock.seen[-1]["messages"][0] == {"role": "system", "content": "Be brief"}


def test_a_reply_cannot_steer_the_terminal(cli, mock, enrolled):
    mock.respond = lambda _: chat("\x1b[2Jgone\nConsistent")
    assert cli("verify", enrolled, f"a@{mock.url}") == 3
    assert "\x1b" not in cli.out and "\nConsistent" not in cli.out and "gone" in cli.out
