import fcntl

import pytest

from apps.core.access import SYSTEM
from apps.inference import embeddings
from apps.search import nearest, tasks, vectors
from apps.search.models import Vector
from apps.wisunits import services as units
from apps.wisunits.models import Edge
from tests.search.endpoint import serving
from tests.search.finding import find, names
from tests.support import parts
from tests.support.api import eventually
from tests.support.units import publish


def state(api):
    status = api.get("/search/status")
    return status["state"], status["waiting"]


@pytest.fixture
def mail(admin, endpoint):
    unit = publish(admin, "Send mail", "Posts it.", name="post")
    publish(admin, "Invoices", "Charges people.", name="charge")
    tasks.embed_waiting()
    return unit


def test_it_is_off_unless_set_up(admin):
    assert admin.get("/search/status") == {"state": "off", "model": "", "waiting": 0}


def test_a_hub_without_units_loads_no_model(admin, settings):
    settings.WISHUB_EMBEDDINGS_MODEL = "./nowhere"
    tasks.send_due()
    tasks.embed_waiting()
    assert (find(admin, "mail")["semantic"], state(admin)) == (False, ("ready", 0))


def test_meaning_takes_part_once_units_are_embedded(admin, endpoint):
    publish(admin, "Send mail", "Posts it.", name="post")
    publish(admin, "Invoices", "Charges people.", name="charge")
    assert (find(admin, "邮件")["semantic"], state(admin)) == (False, ("loading", 2))
    assert endpoint.calls == []

    tasks.embed_waiting()
    tasks.embed_waiting()

    [(path, key, body)] = endpoint.calls
    assert (path, key, body["model"]) == ("/v1/embeddings", "Bearer the-key", "small")
    page = find(admin, "邮件")
    assert (page["total"], page["semantic"], page["index_type"]) == (1, True, "hybrid")
    assert names(admin, "a letter to people") == ["post", "charge"]
    assert names(admin, "a letter to people", index_type="vector") == ["post"]
    assert names(admin, "a letter to people", index_type="fulltext") == ["charge"]
    assert state(admin) == ("ready", 0)


def test_meaning_keeps_to_rights_filters_and_the_latest_write(admin, mail, monkeypatch):
    monkeypatch.setattr(nearest, "SHORTLIST", 2)
    admin.post("/namespaces", name="hr", readers=["person:admin"])
    publish(admin, "Letters", name="secret", namespace="hr")
    tasks.embed_waiting()
    assert names(admin, "邮件") == ["post", "secret"]
    assert names(admin, "邮件", namespace="hr") == ["secret"]
    assert find(admin.new_agent(), "邮件")["total"] == 1

    admin.put(f"/wisunits/{mail}", updates={"layer_3": {"title": "Backup", "description": "All."}})
    assert (names(admin, "邮件"), names(admin, "backup")) == (["secret"], ["post"])
    tasks.embed_waiting()
    assert names(admin, "备份") == ["post"]


@pytest.mark.usefixtures("mail")
def test_another_model_embeds_everything_again(admin, settings):
    settings.WISHUB_EMBEDDINGS_MODEL = "large"
    assert (find(admin, "邮件")["semantic"], state(admin)) == (False, ("loading", 2))
    tasks.embed_waiting()
    assert list(Vector.objects.values_list("model", flat=True)) == ["large", "large"]
    assert names(admin, "邮件") == ["post"]


@pytest.mark.usefixtures("mail")
@pytest.mark.parametrize("fault", [None, (503, ""), (200, "<html>"), (200, '{"data": []}')])
def test_a_hanging_or_broken_endpoint_leaves_words(admin, endpoint, fault, monkeypatch):
    endpoint.calls.clear()
    endpoint.fault = fault
    with monkeypatch.context() as patch:
        if fault is None:
            patch.setattr(embeddings, "QUERY_SECONDS", 0.01)
            endpoint.answering.clear()
        pages = [find(admin, query) for query in ("mail", "send mail")]

    assert [(page["total"], page["semantic"]) for page in pages] == [(1, False)] * 2
    assert (len(eventually(lambda: endpoint.calls)), state(admin)) == (1, ("failing", 0))

    endpoint.fault = None
    endpoint.answering.set()
    monkeypatch.setattr(embeddings, "REST_SECONDS", 0)
    assert eventually(lambda: find(admin, "邮件")["semantic"])


def test_units_wait_while_the_endpoint_fails(admin, endpoint, monkeypatch):
    monkeypatch.setattr(embeddings, "REST_SECONDS", 0)
    publish(admin, "Send mail")
    endpoint.fault = 500, ""
    tasks.embed_waiting()
    assert state(admin) == ("failing", 1)

    endpoint.fault = None
    tasks.embed_waiting()
    assert state(admin) == ("ready", 0)


def test_a_text_that_is_refused_holds_up_no_other(admin, endpoint):
    publish(admin, "Unspeakable", name="odd")
    publish(admin, "Send mail", name="post")
    tasks.embed_waiting()

    assert (names(admin, "unspeakable"), state(admin)) == (["odd"], ("ready", 0))
    assert names(admin, "邮件") == ["post"]


def test_a_missing_model_folder_is_reported(admin, settings, tmp_path, caplog):
    settings.WISHUB_EMBEDDINGS_MODEL = str(tmp_path / "none")
    publish(admin)
    tasks.embed_waiting()
    assert state(admin) == ("failing", 1)
    assert "no such folder" in caplog.text


def test_what_happens_while_the_model_works_is_respected(admin, endpoint, monkeypatch):
    gone, _kept = publish(admin, "Mail one"), publish(admin, "Mail two")
    embedder = embeddings.configured()
    embed = embedder.embed

    def overtaken(texts):
        monkeypatch.setattr(embedder, "embed", embed)
        units.delete(actor=SYSTEM, ref=gone)
        tasks.embed_waiting()
        return embed(texts)

    monkeypatch.setattr(embedder, "embed", overtaken)
    vectors.embed_some(embedder)

    assert (Vector.objects.count(), admin.get("/duplicates")["total"]) == (1, 0)


def test_a_translation_is_a_semantic_duplicate(admin, mail):
    other = publish(admin, "发送邮件", "把它寄出去。", name="zh")
    check = {"wisunit_id": other, "strategy": "semantic"}
    [before] = admin.post("/duplicates/check", **check)["duplicates"]
    tasks.embed_waiting()

    [pair] = admin.get("/duplicates")["items"]
    assert (pair["older"]["id"], pair["newer"]["id"], pair["kind"]) == (mail, other, "semantic")
    assert admin.post("/duplicates/check", **check)["duplicates"] == [before]
    assert list(Edge.objects.values_list("source", "target")) == [(other, mail)]


def test_a_running_hub_embeds_in_the_background(make_hub):
    with serving() as endpoint:
        endpoint.answering.clear()
        hub = make_hub(WISHUB_EMBEDDINGS_URL=endpoint.url, WISHUB_EMBEDDINGS_MODEL="small")
        hub.add_admin()
        hub.start()
        publish(hub.admin, "Send mail", name="post")
        eventually(lambda: endpoint.calls)
        publish(hub.admin, "Invoices", name="charge")
        assert names(hub.admin, "invoice") == ["charge"]

        endpoint.answering.set()
        assert eventually(lambda: names(hub.admin, "账单")) == ["charge"]


@pytest.fixture
def models_folder(monkeypatch, pytestconfig):
    """Held by one run at a time, so that none finds another's download half done."""
    folder = pytestconfig.rootpath / ".cache" / "models"
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("FASTEMBED_CACHE_PATH", str(folder))
    with open(folder / "download.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.mark.needs("embeddings")
def test_a_real_model_finds_what_shares_no_word(admin, settings, monkeypatch, models_folder):
    monkeypatch.setattr(embeddings, "QUERY_SECONDS", 60)
    settings.WISHUB_EMBEDDINGS_MODEL = parts.EMBEDDINGS
    publish(admin, "Car repair", "Fixes the engine of an automobile.", name="garage")
    publish(admin, "Baking", "Makes bread from flour and yeast.", name="bakery")
    tasks.embed_waiting()

    assert names(admin, "my vehicle broke down", index_type="fulltext") == []
    assert names(admin, "my vehicle broke down")[0] == "garage"
