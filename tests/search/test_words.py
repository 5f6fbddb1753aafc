import random
import subprocess
import sys
from urllib.parse import urlencode

import pytest

from apps.core.access import SYSTEM
from apps.search import segments, selectors, services, words
from apps.search.models import Entry, Page, Segment
from apps.wisunits import services as units
from tests.search.finding import find, names
from tests.support.units import document, publish, skill_md, upload


def test_a_sentence_finds_the_unit_that_fits_it_best(admin):
    publish(admin, "Rotate logs", "Compresses old log files when a disk fills up.", name="logs")
    publish(admin, "Backups", "Copies a database.", explanation="Mind the disk.", name="backups")
    publish(admin, "Invoices", "Sends the bill to the customer.", name="invoices")

    page = find(admin, "the disks are filling with logging output, what should I do?")

    assert [item["name"] for item in page["items"]] == ["logs", "backups"]
    assert 1 >= page["items"][0]["score"] > page["items"][1]["score"] > 0
    assert (page["total"], page["semantic"], page["index_type"]) == (2, False, "fulltext")


def test_every_field_is_searched(admin):
    unit = document("Walrus", "Narwhal.", name="orca", tags=["beluga"], explanation="Dugong.")
    unit["layer_3"] |= {"title_i18n": {"de": "Seekühe"}, "description_i18n": {"zh": "海豚"}}
    unit["layer_1"] = {"code": {"content": "def count_seals(): ... # C++"}}
    admin.post("/wisunits", **unit)

    for word in "walrus NARWHAL orca beluga dugong seekuhe 海豚 seal ｏｒｃａ c++".split():  # noqa: SIM905
        assert names(admin, word) == ["orca"], word
    assert names(admin, "c#") == []


def test_chinese_words_of_any_length_and_mixed_text(admin):
    publish(admin, "发送邮件", "用Python批量发送电子邮件。", name="mail")
    publish(admin, "整理文件", "把旧文件按日期归档，养猫。", name="files")

    assert names(admin, "邮件") == names(admin, "python脚本") == ["mail"]
    assert names(admin, "猫") == names(admin, "怎么把去年的东西归档") == ["files"]
    assert sorted(names(admin, "件")) == ["files", "mail"]


def test_a_units_own_name_comes_first(admin):
    publish(admin, "PDF tools, PDF forms", "PDF tools for PDF.", name="pdf-tools-plus")
    publish(admin, "Documents", "Reads files.", name="pdf-tools")
    assert names(admin, "pdf-tools") == ["pdf-tools", "pdf-tools-plus"]


def test_a_query_is_only_text(admin):
    publish(admin, "Logs", "To be or not to be.", name="logs")

    for query in '"logs', "logs AND NOT (", "-logs*", "logs'; --", "%s logs:", "logs " * 900:
        assert names(admin, query) == ["logs"], query
    assert names(admin, "to be") == ["logs"]
    assert names(admin, "%") == names(admin, "namespace=default") == []
    assert services.search(SYSTEM, "logs\0 \ud800", limit=1).total == 1


@pytest.mark.parametrize("query", [{}, {"query": " "}, {"query": "a", "index_type": "graph"}])
def test_bad_input_has_the_protocols_code(admin, query):
    assert admin.request("GET", f"/wisunits/search?{urlencode(query)}").refusal == (400, "WS_004")


@pytest.fixture(params=[64, 1], ids=["loose", "in segments"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(segments, "LOOSE_ENTRIES", request.param)


@pytest.mark.usefixtures("either_way")
def test_a_search_follows_every_write(admin):
    unit = publish(admin, "Apples", name="fruit")
    admin.post("/wisunits", draft=True, **document("Apples in draft"))
    admin.put(f"/wisunits/{unit}", updates={"layer_3": {"title": "Pears", "description": "Ripe."}})
    assert (find(admin, "apples")["total"], names(admin, "pears")) == (0, ["fruit"])

    admin.post(f"/wisunits/{unit}/rollback", version="1.0.0")
    assert (names(admin, "apples"), find(admin, "pears")["total"]) == (["fruit"], 0)

    admin.delete(f"/wisunits/{unit}")
    assert find(admin, "apples")["total"] == 0

    admin.post(f"/wisunits/{unit}/restore")
    assert names(admin, "apples") == ["fruit"]


@pytest.mark.usefixtures("either_way")
def test_hidden_units_change_neither_hits_nor_total_nor_scores(admin):
    agent = admin.new_agent()
    publish(admin, "Salary bands", name="open")
    unit = publish(admin, "Other", name="other")
    admin.post("/namespaces", name="hr", readers=["person:admin"])
    admin.put(f"/wisunits/{unit}", updates={"namespace": "hr"})
    before = find(agent, "salary review")

    publish(admin, "Salary review", name="secret", namespace="hr")

    assert find(agent, "salary review") == before
    assert find(agent, "other")["total"] == find(agent, "salary", namespace="hr")["total"] == 0
    assert names(admin, "salary review") == ["secret", "open"]
    admin.patch("/namespaces/hr", readers=[f"agent:{agent.name}"])
    assert names(agent, "salary review") == ["secret", "open"]


@pytest.mark.usefixtures("either_way")
def test_filters_and_pages(admin):
    publish(admin, "Logs", name="a", tags=["red"], domain="legal", created_by="ann")
    publish(admin, "Logs", name="b", tags=["blue"], namespace="team")
    upload(admin, {"SKILL.md": skill_md("c")})

    assert names(admin, "logs", domain="legal") == names(admin, "logs", created_by="ann") == ["a"]
    assert names(admin, "logs", namespace="team", kind="unit") == ["b"]
    assert names(admin, "logs", kind="skill") == ["c"]
    assert sorted(names(admin, "logs", tags="red,blue")) == ["a", "b"]
    assert find(admin, "logs", tags="red", namespace="team")["total"] == 0
    pages = [find(admin, "logs", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [item["name"] for page in pages for item in page["items"]] == names(admin, "logs")
    assert [(page["total"], page["next_offset"]) for page in pages] == [
        (3, 2),
        (3, None),
        (3, None),
    ]


def _fill(count):
    pick = random.Random(1)
    texts = (" ".join(f"w{int(pick.paretovariate(0.4))}" for _ in range(30)) for _ in range(count))
    return [
        units.create(actor=SYSTEM, given=document(f"Unit {n}", f"common {text}")).unit
        for n, text in enumerate(texts)
    ]


def _ranking(query="common w2 w5 w17 w40 7"):
    found = services.search(SYSTEM, query, limit=100)
    return found.total, [(hit.unit.pk, hit.score) for hit in found.hits]


def test_how_the_index_is_laid_out_never_changes_a_result(db, monkeypatch):
    monkeypatch.setattr(segments, "LOOSE_ENTRIES", 4)
    made = _fill(38)
    for unit in made[:7]:
        units.delete(actor=SYSTEM, ref=unit.pk)
    before = _ranking()
    assert (before[0], Segment.objects.count()) == (31, 9)

    segments.tidy()
    assert (_ranking(), Segment.objects.count(), selectors.segments_to_join()) == (before, 2, [])

    Page.objects.all().delete()
    Segment.objects.all().delete()
    assert _ranking() == before


def test_a_unit_deleted_during_a_join_stays_deleted(db, monkeypatch):
    monkeypatch.setattr(segments, "LOOSE_ENTRIES", 1)
    made, build = _fill(8), segments._build

    def build_and_delete(first, last):
        built = build(first, last)
        units.delete(actor=SYSTEM, ref=made[0].pk)
        return built

    monkeypatch.setattr(segments, "_build", build_and_delete)
    segments.tidy()

    assert (Segment.objects.count(), _ranking()[0]) == (1, 7)


def test_an_index_whose_units_have_all_gone_is_removed(db, monkeypatch):
    monkeypatch.setattr(segments, "LOOSE_ENTRIES", 2)
    for unit in _fill(2):
        units.delete(actor=SYSTEM, ref=unit.pk)
    segments.tidy()
    assert not any(model.objects.exists() for model in (Entry, Segment, Page))
    assert _ranking() == (0, [])


def test_past_the_budget_the_commonest_words_are_left_out(db, monkeypatch):
    monkeypatch.setattr(segments, "LOOSE_ENTRIES", 30)
    made = _fill(30)
    monkeypatch.setattr(words, "MOST_POSTINGS", 10)

    total, hits = _ranking("common unit 7")

    assert (total, hits[0][0]) == (30, made[7].pk)
    assert hits in (_ranking("common 7")[1], _ranking("unit 7")[1])


def test_starting_loads_neither_numpy_nor_a_model():
    script = (
        "import sys, django; django.setup(); import wishub.urls; from apps.inference import"
        " embeddings; from django.conf import settings; settings.WISHUB_EMBEDDINGS_MODEL = '';"
        " print(bool(embeddings.configured()), {'numpy', 'fastembed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"
