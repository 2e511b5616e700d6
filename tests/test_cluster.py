"""Collection on a real local Ray cluster."""

import contextlib
import json
import subprocess
import sys
import time

import numpy as np
import pytest

import twentyq
from tests.support import need_modules, sums, write_questions
from twentyq.collection import cluster


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_cache_as_one_machine(tmp_path):
    need_modules("ray", "transformers")
    import psutil

    questions = write_questions(tmp_path / "sums.jsonl", sums(240))
    model = "distilbert/distilgpt2,engine=transformers,dtype=float32,batch_size=4"
    (tmp_path / "empty").mkdir()
    command = [
        sys.executable,
        "-m",
        "twentyq",
        "collect",
        model,
        f"{tmp_path / 'empty'},engine=transformers",
    ]
    command += ["--benchmarks", questions, "--cache", tmp_path / "ray", "--ray", "local", "--json"]
    with (tmp_path / "log").open("w") as log:
        driver = psutil.Popen(command, stdout=subprocess.PIPE, stderr=log)
        while len(list(tmp_path.glob("ray/*/*/*.parquet"))) < 3 and driver.poll() is None:
            time.sleep(0.05)
        listening, workers = [], []
        for process in driver.children(recursive=True):
            with contextlib.suppress(psutil.Error):  # the bad model's workers come and go
                listening += [c for c in process.net_connections() if c.status == "LISTEN"]
                workers += [process] * ("ray::Worker" in " ".join(process.cmdline()))
        for process in workers:
            with contextlib.suppress(psutil.Error):
                process.kill()
        printed = driver.communicate()[0]
    assert printed.startswith(b"["), printed
    good, bad = json.loads(printed)
    assert listening and {c.laddr.ip for c in listening} <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert "A worker died" in (tmp_path / "log").read_text()
    assert (good["status"], good["answered"], bad["status"], driver.returncode) == (
        "done",
        240,
        "failed",
        2,
    )

    twentyq.collect([model], twentyq.load_questions(questions), tmp_path / "here")
    there, here = twentyq.load(tmp_path / "ray"), twentyq.load(tmp_path / "here")
    assert (there.rows, there.questions) == (here.rows, here.questions)
    np.testing.assert_array_equal(there.picks, here.picks)
    np.testing.assert_allclose(there.margins, here.margins, atol=1e-3)


def test_workers_take_gpus_where_there_are_any():
    model = twentyq.Model("m", options={"tensor_parallel_size": 2})
    assert cluster._needs(model, [{"CPU": 64}, {"CPU": 8, "GPU": 4}]) == {"CPU": 1, "GPU": 2}
    assert cluster._needs(model, [{"CPU": 64}]) == {"CPU": 4, "GPU": 0}
