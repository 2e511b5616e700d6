import functools
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import twentyq
from tests.support import data
from twentyq import TwentyQError, load_plaut
from twentyq.imports.plaut import files


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    with tarfile.open(data("answers/plaut-original-files.tar.gz")) as archive:
        archive.extractall(tmp_path / "files", filter="data")
    return tmp_path / "files"


@pytest.fixture
def url(folder):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_import_equals_the_published_tables(folder):
    answers = load_plaut(folder)
    for name, run in (("plaut-22", "base"), ("plaut-22-reworded", "reworded")):
        table = twentyq.load(data(f"answers/{name}.csv.gz"))
        assert (answers.models, answers.questions, answers.datasets) == (
            table.models,
            table.questions,
            table.datasets,
        )
        np.testing.assert_array_equal(answers.subset(runs=run).correct, table.correct)


def test_the_download_verifies_resumes_and_happens_once(folder, url, plaut):
    victim = folder / files("Solar")[5]
    whole = victim.read_bytes()
    victim.write_bytes(whole.replace(b"Wrong", b"Correct", 1))
    with pytest.raises(TwentyQError, match="download for Solar differs"):
        load_plaut(url=url)
    with pytest.raises(TwentyQError, match="files of Solar"):
        load_plaut(folder)
    victim.unlink()
    with pytest.raises(TwentyQError, match="Cannot download"):
        load_plaut(url=url)
    victim.write_bytes(whole)
    (folder / files("Falcon-40b")[0]).unlink()  # already fetched
    np.testing.assert_array_equal(load_plaut(url=url).correct, plaut.correct)
    assert load_plaut(url=url + "/gone").models == plaut.models
