"""Embeddings from an OpenAI-compatible endpoint."""

import math
from collections.abc import Sequence
from functools import cached_property

import httpx

from apps.inference.errors import ModelError, Refused


class Endpoint:
    is_loaded = True

    def __init__(self, url: str, model: str, key: str) -> None:
        self._url = url.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model, self._key = model, key

    def embed(self, texts: Sequence[str], *, is_query: bool) -> list[list[float]]:
        body = {"input": texts} | ({"model": self._model} if self._model else {})
        try:
            response = self._client.post(self._url, json=body, timeout=10 if is_query else 60)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ModelError(f"The endpoint did not answer ({type(error).__name__}).") from None
        if not response.is_success:
            # llama.cpp answers 500 to a text that is too long for it.
            kind = Refused if response.status_code in (400, 413, 422, 500) else ModelError
            raise kind(f"The endpoint answered {response.status_code}.")
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = [[float(value) for value in item["embedding"]] for item in items]
        except (ValueError, TypeError, KeyError, AttributeError):
            vectors = []
        is_sound = all(vector and math.isfinite(sum(vector)) for vector in vectors)
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not is_sound:
            raise ModelError("The endpoint's answer is not one embedding for each text.")
        return vectors

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(headers={"Authorization": f"Bearer {self._key}"} if self._key else {})
