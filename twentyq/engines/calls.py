"""One call to an endpoint: its key, time-out, retries and cap."""

import email.utils
import json
import math
import os
import random
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import openai

from twentyq.engines.model import Model
from twentyq.errors import TwentyQError

LONGEST_WAIT = 60.0  # seconds, whatever Retry-After asks
GIVE_UP = 3  # questions in a row that fail for good before the endpoint counts as down
MAX_BODY = 2**24


class CallFailed(Exception):
    """No answer, even after the retries. The question is missing, and may be asked another day."""


class Rejected(Exception):
    """The server objects to the request itself."""


class Caller:
    def __init__(self, model: Model) -> None:
        self.model, self.key = model, key_for(model)
        self.retries = int(model.options.get("retries", 3))
        self.timeout = float(model.options.get("timeout", 60))
        self.calls_left = model.options.get("max_calls", math.inf)
        self.failures, self.last_failure = 0, ""
        self.lock, self.closed = threading.Lock(), threading.Event()
        self.client = openai.OpenAI(
            base_url=model.base_url,
            api_key=self.key or "none",
            max_retries=0,
            timeout=self.timeout,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        # The client also reads an organisation, a project and headers from OPENAI_* variables.
        listed = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        foreign = [
            "OpenAI-Organization",
            "OpenAI-Project",
            *(h.partition(":")[0].strip() for h in listed),
        ]
        self.headers: dict[str, Any] = {}
        if not _is_openai(model):
            self.headers = dict.fromkeys(filter(None, foreign), openai.Omit())
            self.headers["Authorization"] = f"Bearer {self.key or 'none'}"

    def post(self, path: str, body: dict[str, Any], spent: dict[str, int]) -> list[dict[str, Any]]:
        """The response's `choices`. Adds the calls and tokens to `spent`."""
        for attempt in range(self.retries + 1):
            self._take_a_call()
            spent["calls"] += 1
            status, content, wait = self._send(path, {"model": self.model.weights, **body})
            found = content if isinstance(content, dict) else {}
            choices, usage = found.get("choices"), found.get("usage")
            if (
                status == 200
                and isinstance(choices, list)
                and choices
                and all(isinstance(c, dict) for c in choices)
            ):
                tokens = usage.get("total_tokens") if isinstance(usage, dict) else None
                spent["tokens"] += tokens if isinstance(tokens, int) else 0
                self.failures = 0
                return choices
            problem = f"HTTP {status}: " * bool(status) + self.redact(complaint(content))[:500]
            if status in (400, 413, 422):
                raise Rejected(problem)
            if 300 <= status < 500 and status not in (408, 409, 425, 429):
                raise TwentyQError(
                    f"{self.model.base_url} answers {problem} {self._remedy(status)}"
                )
            if attempt < self.retries:
                self.closed.wait(
                    0.25 * 2**attempt * (1 + random.random()) if wait is None else wait
                )
        self.failures, self.last_failure = self.failures + 1, problem
        raise CallFailed(problem)

    def redact(self, text: str) -> str:
        """Servers quote keys in their errors."""
        return text.replace(self.key, "[key]") if self.key else text

    def close(self) -> None:
        self.closed.set()
        self.client.close()

    def _take_a_call(self) -> None:
        with self.lock:
            if self.closed.is_set() or self.failures >= GIVE_UP:
                raise CallFailed(f"The endpoint is down. {self.last_failure}")
            if self.calls_left <= 0:
                raise CallFailed("The cap on calls, `max_calls`, is reached. Run again to go on.")
            self.calls_left -= 1

    def _send(self, path: str, body: dict[str, Any]) -> tuple[int, Any, float | None]:
        """The status (0 for none), the body, and the wait that the server asks for."""
        kind: Any = self.client.chat.completions if "chat" in path else self.client.completions
        named = {name: body[name] for name in ("model", "messages", "prompt") if name in body}
        deadline, content = time.monotonic() + self.timeout, b""
        try:
            request = kind.with_streaming_response.create(
                **named, extra_body=body, extra_headers=self.headers
            )
            with request as response:
                for chunk in response.iter_bytes():  # a trickle must not outlast the time-out
                    content += chunk
                    if time.monotonic() > deadline or len(content) > MAX_BODY:
                        return 0, "The response does not end.", None
            return 200, _parsed(content), None
        except openai.APIStatusError as error:
            wait = retry_after(error.response.headers.get("retry-after"))
            return error.status_code, error.body, wait
        except Exception as error:  # a broken stream raises the HTTP library's own errors
            return 0, f"No response from {self.model.base_url} ({error})", None

    def _remedy(self, status: int) -> str:
        if status in (401, 403):
            name = self.model.api_key_env
            return (
                f"Check the key in ${name}."
                if name
                else "Name the key's variable in `api_key_env`."
            )
        chat_only = " A chat API needs protocol=letter." * (self.model.protocol == "likelihood")
        return (
            "Check the model's name, and that base_url is the API's root (often …/v1)." + chat_only
        )


def key_for(model: Model) -> str | None:
    """An endpoint gets the key that its entry names. OPENAI_API_KEY goes to OpenAI alone."""
    name = model.api_key_env or ("OPENAI_API_KEY" if _is_openai(model) else None)
    key = os.environ.get(name, "").strip() if name else None
    if key is not None and not (key and key.isascii() and key.isprintable()):
        shown = name if str(name).isupper() else "that `api_key_env` names"  # it may be the key
        raise TwentyQError(f"The environment variable {shown} holds no key. Set it and try again.")
    return key


def retry_after(header: str | None) -> float | None:
    """Seconds to wait, from a number or a date, kept between 0 and LONGEST_WAIT."""
    try:
        seconds = float(header or "")
    except ValueError:
        date = email.utils.parsedate_tz(header or "")
        seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
    return None if math.isnan(seconds) else min(max(seconds, 0.0), LONGEST_WAIT)


def complaint(body: Any) -> str:
    """The message in an error body, which may be an object, a list or a proxy's page."""
    if isinstance(body, list) and body:
        return " ".join(map(complaint, body))
    if isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        return complaint(inner) + (f" ({body['param']})" if body.get("param") else "")
    text = " ".join(str(body).split())
    return "a web page instead of JSON" if text.startswith("<") else text


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content[:500].decode(errors="replace")


def _is_openai(model: Model) -> bool:
    return urlsplit(model.base_url or "")[:2] == ("https", "api.openai.com")
