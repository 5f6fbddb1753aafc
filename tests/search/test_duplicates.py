import random
import uuid

import pytest

from apps.accounts.models import User
from apps.search import minhash
from apps.search.models import Bucket
from apps.wisunits.models import Edge
from tests.search.finding import names
from tests.support.units import document, publish, skill_md, upload

LOGS = (
    "Look through the folder for log files that are older than thirty days. Compress each of "
    "them with gzip and move the archive to cold storage. Check that the archive can be read "
    "before you delete the original. Never touch a file that a process still has open. At the "
    "end, report how much space was freed and list every file that had to be skipped."
)
REWORDED = (
    LOGS.replace("Look through", "Search")
    .replace("thirty", "30")
    .replace("Check", "Make sure")
    .replace("delete", "remove")
    .replace("At the end", "Finally")
)
CHINESE = (
    "在目录中查找超过三十天的日志文件，逐个压缩后移入冷存储。删除原文件之前，先确认压缩包可以读取。"
)


def add(api, name, body, namespace="", **files):
    text = skill_md(name, body=body)
    [result] = upload(api, {"SKILL.md": text} | files, namespace)
    return result


def flagged(result):
    return [(each["name"], each["kind"]) for each in result["duplicates"]]


def listed(api, status="open"):
    pairs = api.get(f"/duplicates?status={status}&limit=100")["items"]
    return sorted((pair["older"]["name"], pair["newer"]["name"]) for pair in pairs)


def rewrite(api, name, body):
    return api.put(f"/wisunits/{name}", updates={"skill_md": skill_md(name, body=body)})


@pytest.fixture
def pair(admin):
    add(admin, "old", LOGS)
    return add(admin, "new", REWORDED, **{"run.sh": "gzip"})["duplicates"][0]["pair_id"]


def test_copies_are_flagged_on_publishing(admin):
    first = add(admin, "old", LOGS)
    assert flagged(first) == flagged(add(admin, "other", "Bake the bread until it is brown.")) == []

    [found] = add(admin, "new", REWORDED)["duplicates"]
    assert (found["wisunit_id"], found["namespace"]) == (first["wisunit_id"], "default")
    assert 0.6 < found["similarity"] < 0.9
    assert flagged(add(admin, "copy", LOGS, "team")) == [("old", "exact"), ("new", "near")]
    assert Edge.objects.filter(origin="similarity", type="similar_to").count() == 3


def test_reworded_chinese_is_flagged(admin):
    add(admin, "old", CHINESE)
    reworded = CHINESE.replace("查找", "搜索").replace("确认", "检查")
    assert flagged(add(admin, "new", reworded)) == [("old", "near")]


def test_an_agents_proposal_is_flagged_but_not_listed(admin):
    add(admin, "old", LOGS)
    reply = admin.new_agent().post("/wisunits", skill_md=skill_md("new", body=REWORDED))
    assert (reply["status"], flagged(reply), listed(admin)) == ("draft", [("old", "near")], [])


def test_nothing_is_shown_of_a_unit_that_the_reader_may_not_read(admin):
    operator = admin.new_person("operator")
    admin.post("/namespaces", name="hr", readers=["person:admin"])
    hidden = add(admin, "secret", LOGS, "hr")["wisunit_id"]

    assert flagged(add(operator, "open", LOGS)) == listed(operator) == []
    check = {"wisunit_id": "open", "strategy": "similarity"}
    assert operator.post("/duplicates/check", **check)["duplicates"] == []
    reply = operator.request("POST", "/duplicates/check", {"wisunit_id": hidden})
    assert reply.refusal == (404, "DED_001")
    [pair] = admin.get("/duplicates")["items"]
    assert operator.request("POST", f"/duplicates/{pair['pair_id']}/dismiss").status == 404


def test_a_pair_lasts_while_the_units_are_alike(admin, pair):
    assert flagged(rewrite(admin, "old", LOGS + " Be brief.")) == [("new", "near")]
    stale = admin.request("POST", f"/duplicates/{pair}/resolve", {"resolution": "keep_newer"})
    assert stale.status == 404

    rewrite(admin, "old", "Bake the bread until it is brown.")
    assert (listed(admin), Edge.objects.count()) == ([], 0)

    admin.post("/wisunits/old/rollback", version="1.0.0")
    assert listed(admin) == [("old", "new")]
    admin.delete("/wisunits/new")
    assert (listed(admin), Edge.objects.count()) == ([], 0)
    admin.delete("/wisunits/old")
    assert not Bucket.objects.exists()


def test_a_dismissed_pair_stays_dismissed(admin, pair):
    assert admin.post(f"/duplicates/{pair}/dismiss")["dismissed_by"] == "admin"
    assert flagged(rewrite(admin, "new", LOGS)) == []
    admin.delete("/wisunits/old")
    assert listed(admin, "dismissed") == []
    admin.post("/wisunits/old/restore")
    assert (listed(admin), listed(admin, "dismissed")) == ([], [("old", "new")])


@pytest.mark.parametrize(
    ("resolution", "name", "version", "body"),
    [
        ("keep_older", "old", "1.0.0", LOGS),
        ("keep_newer", "new", "1.0.0", REWORDED),
        ("revise_older", "old", "1.0.1", REWORDED),
    ],
    ids=["keep_older", "keep_newer", "revise_older"],
)
def test_resolving_leaves_one_unit_and_a_redirect(admin, pair, resolution, name, version, body):
    admin.post(f"/duplicates/{pair}/resolve", resolution=resolution)

    for unit in admin.get("/wisunits/old"), admin.get("/wisunits/new"):
        assert (unit["name"], unit["layer_3"]["title"], unit["version"]) == (name, name, version)
        assert unit["layer_3"]["explanation"].strip() == body
        assert len(unit["stored_files"]) == (body == REWORDED)
    assert (listed(admin), names(admin, "gzip")) == ([], [name])


def test_merging_needs_both_namespaces_and_dismissing_one(admin):
    operator = admin.new_person("operator")
    admin.post("/namespaces", name="core", writers=["person:admin"])
    add(admin, "old", LOGS, "core")
    add(admin, "older", LOGS, "core")
    own = add(operator, "new", LOGS)["duplicates"][0]["pair_id"]
    theirs = admin.get("/duplicates")["items"][-1]["pair_id"]

    body = {"resolution": "revise_older"}
    assert operator.request("POST", f"/duplicates/{own}/resolve", body).status == 403
    assert operator.request("POST", f"/duplicates/{theirs}/dismiss").status == 403
    assert operator.post(f"/duplicates/{own}/dismiss")["status"] == "dismissed"


def test_copies_of_a_unit_that_goes_are_paired_with_each_other(admin, monkeypatch):
    monkeypatch.setattr("apps.search.matching.MOST_PAIRS", 1)
    for name in "a", "b", "c":
        publish(admin, "Tiny", "Same.", name=name)
    assert listed(admin) == [("a", "b"), ("b", "c")]
    admin.delete("/wisunits/b")
    assert listed(admin) == [("a", "c")]


def test_a_templates_siblings_swamp_nothing_and_hide_no_copy(admin):
    pick = random.Random(1)

    def words(count):
        return " ".join(f"w{pick.getrandbits(32)}" for _ in range(count))

    template = words(250)
    bodies = [f"{template} {words(50)}" for _ in range(60)]
    upload(admin, {f"s{n}/SKILL.md": skill_md(f"s{n}", body=b) for n, b in enumerate(bodies)})

    assert len(listed(admin)) <= 6
    assert 50 < len(listed(admin, "template")) < 60
    ends = [end for edge in Edge.objects.values_list("source", "target") for end in edge]
    assert max(map(ends.count, ends)) <= 5
    assert max(len(b.members) for b in Bucket.objects.all()) == 4 * minhash.BUCKET_SIZE

    assert flagged(add(admin, "copy", f"{bodies[59]} and more")) == [("s59", "near")]
    assert ("s59", "copy") in listed(admin)


@pytest.mark.usefixtures("pair")
def test_one_unit_is_checked_on_request(admin):
    def check(**fields):
        return admin.request("POST", "/duplicates/check", {"wisunit_id": "old"} | fields)

    add(admin, "copy", LOGS)
    both = [("copy", "exact"), ("new", "near")]
    assert flagged(check().data) == flagged(check(strategy="similarity", threshold=0.99).data)
    assert (flagged(check().data), flagged(check(strategy="similarity").data)) == (both[:1], both)
    assert check(strategy="semantic").refusal == (400, "DED_002")
    assert check(strategy="plugin").refusal == check(plugin_id="x").refusal == (404, "DED_003")
    assert check(threshold=2).status == 400


def test_a_unit_without_words_is_no_ones_duplicate(admin):
    replies = [admin.post("/wisunits", **document("?", mark, name=n)) for n, mark in ("a!", "b…")]
    assert list(map(flagged, replies)) == [[], []]


@pytest.mark.parametrize(("answer", "left"), [("dismiss", 2), ("revise_older", 1)])
def test_a_pair_is_reviewed_on_its_page(admin, signed_in, pair, answer, left):
    assert f"/duplicates/{pair}" in signed_in.get("/duplicates").text
    page = signed_in.get(f"/duplicates/{pair}").text
    assert all(part in page for part in ("Make sure", "run.sh", f'value="{answer}"'))
    assert signed_in.post(f"/duplicates/{pair}/review", {"answer": "what"}).status_code == 400

    after = signed_in.post(f"/duplicates/{pair}/review", {"answer": answer}, follow=True)

    assert "No pairs here" in after.text
    assert admin.get("/wisunits")["total"] == left


def test_a_viewer_only_looks(admin, client, pair):
    client.force_login(User.objects.get(username=admin.new_person("viewer").name))
    assert 'name="answer"' not in client.get(f"/duplicates/{pair}").text
    assert client.post(f"/duplicates/{pair}/review", {"answer": "dismiss"}).status_code == 403
    assert client.get(f"/duplicates/{uuid.uuid4()}").status_code == 404
