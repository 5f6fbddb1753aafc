"""A REST client that repeats a request until the hub answers it, as docs/faults.md advises."""

from collections import Counter
from typing import Any

import httpx

from benchmarks.faults.waiting import require, until

# The hub's own ways to say "not now", and those of the proxy in front of it.
_LATER = (502, 503, 504, 507)


class Rest:
    def __init__(self, url: str, key: str, repeats: Counter[str] | None = None) -> None:
        self.url, self.key = url, key
        self.repeats = Counter[str]() if repeats is None else repeats
        self.http = httpx.Client(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"Bearer {key}"},
            timeout=90,
            trust_env=False,
            verify=False,  # There is no TLS, and loading certificates is slow.
        )

    def as_key(self, key: str) -> "Rest":
        return Rest(self.url, key, self.repeats)

    def send(self, method: str, path: str, body: Any = None) -> httpx.Response:
        def attempt() -> httpx.Response | None:
            try:
                response = self.http.request(method, path, json=body)
            except httpx.TransportError:
                self.repeats["no answer"] += 1
                return None
            if response.status_code in _LATER:
                self.repeats[str(response.status_code)] += 1
                return None
            return response

        return until(f"an answer to {method} {path}", attempt, every=0.4)

    def get(self, path: str) -> Any:
        return data_of(self.send("GET", path))

    def post(self, path: str, **body: Any) -> Any:
        return data_of(self.send("POST", path, body))

    def put(self, path: str, **body: Any) -> Any:
        return data_of(self.send("PUT", path, body))

    def find(self, path: str) -> Any:
        """Empty if the hub has no such thing."""
        response = self.send("GET", path)
        return {} if response.status_code == 404 else data_of(response)


def data_of(response: httpx.Response) -> Any:
    asked = f"{response.request.method} {response.request.url.path}"
    require(response.is_success, f"{asked} gave {response.status_code}: {response.text[:500]}")
    return response.json()["data"]
