"""Starting a model's engine. A local one gets a process of its own.

vLLM does not give its memory back, and a model that crashes must not take the caller with it.
The two processes exchange lines of JSON, and the child ends when its input closes.
"""

import contextlib
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from twentyq.engines.base import QUIET, Engine, Reply
from twentyq.engines.model import Model
from twentyq.errors import TwentyQError
from twentyq.questions.question import Question

# glibc hands every large tensor back to the kernel, which then zeroes it again page by page.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


def is_installed(model: Model) -> bool:
    modules = ("torch", model.engine) if model.engine == "transformers" else (model.engine,)
    return all(importlib.util.find_spec(module) for module in modules)


def check_installed(model: Model) -> None:
    if not is_installed(model):
        other = " Without a GPU, use `engine: transformers`." * (model.engine == "vllm")
        raise TwentyQError(
            f"{model.name} needs {model.engine}, which is not installed. "
            f"Run `make {model.engine}`, or install the extra twentyq-llm[{model.engine}].{other}"
        )


def start(model: Model) -> Engine:
    """A running engine for `model`. Close it when done."""
    check_installed(model)
    if model.engine == "openai":
        from twentyq.engines.endpoint import Endpoint

        return Endpoint(model)
    return Isolated(model)


class Isolated:
    """A local engine in a child process."""

    def __init__(self, model: Model) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "twentyq.engines.launch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("TWENTYQ_ENGINE_LOG") else self.log,
            env=QUIET | KEEP_MEMORY | dict(os.environ),
            text=True,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        try:
            self.facts: dict[str, Any] = self._exchange(asdict(model))
        except BaseException:
            self.close()
            raise

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        return [Reply(**reply) for reply in self._exchange([asdict(q) for q in questions])]

    def close(self) -> None:
        """End the child and any workers that it started."""
        if not self.log.closed:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.log.close()

    def _exchange(self, request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line.endswith("\n"):
            status = self.process.wait()
            self.log.seek(0)
            last = self.log.read()[-400:].decode(errors="replace").strip().rpartition("\n")[2]
            cause = "was killed, most likely for lack of memory" if status == -9 else "crashed"
            raise TwentyQError(f"The engine {cause} (status {status}). {last} {SEE_LOG}")
        response = json.loads(line)
        if "error" in response:
            raise TwentyQError(response["error"])
        return response["result"]


SEE_LOG = "TWENTYQ_ENGINE_LOG=1 shows the engine's log."
REMEDIES = {
    "gated|401": "Accept the model's terms on the hub and log in with `hf auth login`.",
    "out of memory|free memory|allocate": "Try a smaller dtype or batch, or tensor parallelism.",
    "trust_remote_code": "If you trust the model's code, set `trust_remote_code` in `options`.",
    "not supported|unsupported": "`engine: transformers` loads more kinds of model.",
}


def explain(error: Exception) -> str:
    if isinstance(error, TwentyQError):
        return str(error)
    text = " ".join(str(error).split())
    remedies = (remedy for cause, remedy in REMEDIES.items() if re.search(cause, text, re.I))
    return f"{type(error).__name__}: {text[:400]} {next(remedies, SEE_LOG)}"


def load(model: Model) -> Engine:
    """A local engine in this very process."""
    if model.engine == "vllm":
        from twentyq.engines.vllm_engine import VllmEngine

        return VllmEngine(model)
    from twentyq.engines.transformers_engine import TransformersEngine

    return TransformersEngine(model)


def serve() -> None:
    """The child: read a model, then answer batches of questions."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # engines print; keep that out of the replies
    try:
        engine = load(Model(**json.loads(sys.stdin.readline())))
        print(json.dumps({"result": engine.facts}), file=replies, flush=True)
        for line in sys.stdin:
            answered = engine.answer([Question(**question) for question in json.loads(line)])
            print(json.dumps({"result": list(map(asdict, answered))}), file=replies, flush=True)
    except Exception as error:
        traceback.print_exc()
        print(json.dumps({"error": explain(error)}), file=replies, flush=True)


if __name__ == "__main__":
    serve()
