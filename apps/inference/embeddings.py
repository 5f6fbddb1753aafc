"""The hub's embedding model, if it has one, and what keeps a bad one from holding anything up."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache, lru_cache
from importlib.util import find_spec

from cachetools import LRUCache
from django.conf import settings
from django.core.cache import cache as shared

from apps.core import payloads
from apps.inference.endpoint import Endpoint
from apps.inference.errors import ModelError, Refused
from apps.inference.local import LocalModel

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUERY_SECONDS = 1.0
REST_SECONDS = 15.0
_LONGEST_TEXT = 1000
_PROBE = "ready"
# Tells the servers what a worker has found.
_FAILING = "embeddings:failing"


class Embedder:
    def __init__(self, model: str, source: Endpoint | LocalModel) -> None:
        self.model, self._source, self._lock = model, source, threading.Lock()
        self._queries = LRUCache[str, list[float]](256)
        self._probe: Future[list[float] | None] | None = None
        self._queries_failed_at: float | None = None
        self._batches_rest_until = 0.0

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """For background work: it takes as long as it takes, or raises `ModelError`."""
        try:
            vectors = self._each([text[:_LONGEST_TEXT] for text in texts])
        except ModelError:
            self._batches_rest_until = time.monotonic() + REST_SECONDS
            shared.set(_FAILING, self.model, timeout=REST_SECONDS + 90)
            raise
        shared.delete(_FAILING)
        return vectors

    def embed_query(self, text: str) -> list[float] | None:
        """For a request: None, rather than a wait, while the model is loading, slow or failing."""
        text = payloads.storable(text[:_LONGEST_TEXT])
        with self._lock:
            if known := self._queries.get(text):
                return known
        if not self.warm_up():
            return None
        try:
            vector = self._ask(text).result(QUERY_SECONDS)
        except TimeoutError:
            self._fail(f"It took more than {QUERY_SECONDS:g} s.")
            return None
        if vector:
            with self._lock:
                self._queries[text] = vector
        return vector

    def warm_up(self) -> bool:
        """Whether it can take a query. If not, it is loaded or tried again, with nobody waiting."""
        failed_at = self._queries_failed_at
        if failed_at is None and self._source.is_loaded:
            return True
        with self._lock:
            is_due = failed_at is None or time.monotonic() >= failed_at + REST_SECONDS
            if is_due and (self._probe is None or self._probe.done()):
                self._probe = self._ask(_PROBE, is_probe=True)
        return False

    def is_resting(self) -> bool:
        return time.monotonic() < self._batches_rest_until

    def is_failing(self) -> bool:
        if self._queries_failed_at is not None:
            return not self.warm_up()
        return bool(shared.get(_FAILING) == self.model)

    def _each(self, texts: Sequence[str]) -> list[list[float]]:
        """One text that is refused must not keep all later ones waiting."""
        try:
            return self._source.embed(texts, is_query=False)
        except Refused:
            nothing = [0.0] * len(self._source.embed([_PROBE], is_query=False)[0])
        return [self._alone(text) or nothing for text in texts]

    def _alone(self, text: str) -> list[float] | None:
        for attempt in text, text[:200]:
            try:
                return self._source.embed([attempt], is_query=False)[0]
            except Refused:
                continue
        # Raises if the model has meanwhile begun to refuse everything.
        self._source.embed([_PROBE], is_query=False)
        return None

    def _ask(self, text: str, *, is_probe: bool = False) -> Future[list[float] | None]:
        answer, started = Future[list[float] | None](), time.monotonic()
        may_be_slow = not self._source.is_loaded

        def work() -> None:
            vector = None
            try:
                vector = self._source.embed([text], is_query=True)[0]
                if is_probe:
                    is_quick = may_be_slow or time.monotonic() - started < QUERY_SECONDS
                    self._queries_failed_at = None if is_quick else time.monotonic()
            except ModelError as error:
                # One caller's odd query is no reason to turn meaning off for all.
                if is_probe or not isinstance(error, Refused):
                    self._fail(str(error))
            finally:
                answer.set_result(vector)

        # A pool's threads would keep the process from ending while a download runs.
        threading.Thread(target=work, name="wishub-embedding", daemon=True).start()
        return answer

    def _fail(self, cause: str) -> None:
        if self._queries_failed_at is None:
            logger.warning("Search is by words until %s answers again. %s", self.model, cause)
        self._queries_failed_at = time.monotonic()


def configured() -> Embedder | None:
    """Asking loads nothing."""
    url, model = settings.WISHUB_EMBEDDINGS_URL, settings.WISHUB_EMBEDDINGS_MODEL
    if model.lower() == "off" or not (url or model or _has_extra()):
        return None
    return embedder_for(url, model, settings.WISHUB_EMBEDDINGS_KEY)


@lru_cache(maxsize=1)
def embedder_for(url: str, model: str, key: str) -> Embedder:
    if url:
        return Embedder(model or "default", Endpoint(url, model, key))
    return Embedder(model or DEFAULT_MODEL, LocalModel(model or DEFAULT_MODEL))


@cache
def _has_extra() -> bool:
    return find_spec("fastembed") is not None
