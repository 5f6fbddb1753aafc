import pytest
from django.core.cache import cache

from apps.inference import embeddings
from apps.search import nearest
from tests.search.endpoint import serving


@pytest.fixture
def endpoint(settings, monkeypatch):
    """A stand-in that this process takes for its embeddings endpoint."""
    # On a busy machine it could miss the real deadline. Tests of the deadline set their own.
    monkeypatch.setattr(embeddings, "QUERY_SECONDS", 30)
    with serving() as stand_in:
        settings.WISHUB_EMBEDDINGS_URL = stand_in.url
        settings.WISHUB_EMBEDDINGS_MODEL, settings.WISHUB_EMBEDDINGS_KEY = "small", "the-key"
        yield stand_in


@pytest.fixture(autouse=True)
def _as_a_new_process():
    embeddings.embedder_for.cache_clear()
    nearest.signs_of.cache_clear()
    cache.clear()
