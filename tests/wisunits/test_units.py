import pytest

from tests.support.units import document, publish, skill_md


def update(api, unit_id, base=None, **updates):
    return api.request("PUT", f"/wisunits/{unit_id}", {"updates": updates, "base_version": base})


def words(text):
    return {"title": "T", "description": text}


def test_a_unit_comes_back_as_it_was_sent(admin):
    sent = document(id="ku_20270305_1042", version="0.1.0", created_by="mei", domain="legal")
    sent["layer_2"]["metadata"] = {"z": 10**30, "a": [1.10, None]}
    made = admin.post("/wisunits", wisunit=sent)
    assert (made["wisunit_id"], made["version"]) == ("ku_20270305_1042", "0.1.0")

    for ref in made["wisunit_id"], "inch-to-mm", "default:inch-to-mm":
        got = admin.get(f"/wisunits/{ref}")
        assert got | sent == got
        assert "redirected_from" not in got
    assert admin.request("POST", "/wisunits", got).refusal == (409, "WU_008")
    assert admin.put(f"/wisunits/{ref}", updates=got)["unchanged"]


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"id": "ku_1"}, "WU_001", "ku_20270305_042"),
        ({"version": "1.2"}, "WU_002", "1.2"),
        ({"version": "1.2.3\n"}, "WU_002", "1.2.3"),
        ({"domain": "cooking"}, "WU_003", "medical"),
        ({"layer_1": {"code": "print()"}}, "WU_004", "layer_1.code"),
        ({"layer_2": {"dependencies": "a"}}, "WU_005", "layer_2.dependencies"),
        ({"layer_3": {"title": "T"}}, "WU_006", "layer_3.description"),
        ({"layer_3": words(" ")}, "WU_006", "blank"),
        ({"layer_3": None}, "WU_006", "required"),
        ({"layer_4": {}}, "invalid_request", "layer_4: Unknown"),
        ({"name": "My Unit"}, "invalid_request", "name"),
        ({"files": {"../a": ""}}, "invalid_skill", "../a"),
        ({"files": {"a": {"base64": "!"}}}, "invalid_request", "files.a"),
    ],
)
def test_a_bad_unit_is_refused_with_its_cause(admin, change, code, cause):
    reply = admin.request("POST", "/wisunits", document() | change)
    assert (reply.refusal, cause in reply.error["message"]) == ((400, code), True), reply.content
    assert admin.get("/wisunits")["total"] == 0


def test_an_exact_copy_returns_the_unit_and_a_shared_title_does_not_clash(admin):
    first = admin.post("/wisunits", **document(description="Caf\u00e9"))
    copy = admin.post("/wisunits", **document(description="Cafe\u0301"))
    other = admin.post("/wisunits", **document(description="Two"))
    assert (copy["wisunit_id"], copy["unchanged"]) == (first["wisunit_id"], True)
    assert other["name"].startswith("inch-to-mm-")
    named = document(name="inch-to-mm")
    assert admin.request("POST", "/wisunits", named).refusal == (409, "WU_008")


def test_versions_never_change_and_a_stale_update_is_refused(admin):
    unit = publish(admin, description="One")
    assert update(admin, unit, "1.0.0", layer_3=words("Two")).data["version"] == "1.0.1"
    assert update(admin, unit, "1.0.0", layer_3=words("Late")).refusal == (409, "CRUD_003")
    assert update(admin, unit, version="0.9.0").refusal == (409, "CRUD_003")

    assert admin.get(f"/wisunits/{unit}?version=1.0.0")["layer_3"]["description"] == "One"
    (change,) = admin.get(f"/wisunits/{unit}/compare")["changes"]
    assert '+    "description": "Two",' in change["diff"]

    admin.post(f"/wisunits/{unit}/rollback", version="1.0.0")
    assert admin.get(f"/wisunits/{unit}")["layer_3"]["description"] == "One"
    assert update(admin, unit, "1.0.0", tags=["a"]).data["version"] == "1.0.2"
    assert update(admin, unit, version="2.0.0").data["version"] == "2.0.0"
    log = admin.get(f"/wisunits/{unit}?include_audit_log=true")["audit_log"]["entries"]
    assert [entry["kind"] for entry in log].count("unit.published") == 4


def test_cycles_are_refused_however_they_would_close(admin):
    def needs(*ids):
        return {"dependencies": list(ids)}

    early = admin.post("/wisunits", **document(dependencies=["ku_20270101_001"]))
    a = early["wisunit_id"]
    assert "ku_20270101_001" in early["warnings"][0]
    b = publish(admin, relations=[{"type": "depends_on", "target": a}])
    late = admin.request("POST", "/wisunits", document(id="ku_20270101_001", dependencies=[b]))
    assert late.error["details"]["cycle"] == ["ku_20270101_001", b, a, "ku_20270101_001"]
    assert update(admin, a, layer_2=needs(a)).refusal == (400, "WU_007")

    update(admin, b, layer_2=needs())
    assert update(admin, a, layer_2=needs(b)).status == 200
    back = admin.request("POST", f"/wisunits/{b}/rollback", {"version": "1.0.0"})
    assert back.refusal == (400, "WU_007")
    assert admin.request("POST", f"/wisunits/{b}/merge", {"into": a}).status == 200


def test_deleting_respects_dependents_and_can_be_taken_back(admin):
    base = publish(admin, "Base")
    user = publish(admin, dependencies=[base])
    assert admin.request("DELETE", f"/wisunits/{base}").error["details"] == {"dependents": [user]}
    for unit in user, base:
        admin.delete(f"/wisunits/{unit}")
    assert admin.request("GET", f"/wisunits/{base}").refusal == (404, "CRUD_001")
    assert admin.request("DELETE", f"/wisunits/{base}").refusal == (400, "CRUD_004")
    assert admin.get("/wisunits")["total"] == 0

    successor = publish(admin, "Base")
    assert admin.request("POST", f"/wisunits/{base}/restore").refusal == (409, "WU_008")
    admin.delete(f"/wisunits/{successor}")
    for unit in base, user:
        admin.post(f"/wisunits/{unit}/restore")
    assert admin.request("DELETE", f"/wisunits/{base}").refusal == (400, "CRUD_005")


def test_a_merge_leaves_a_redirect(admin):
    old, middle, new = (publish(admin, title) for title in ("Old", "Middle", "New"))
    user = publish(admin, dependencies=[old])
    admin.post(f"/wisunits/{old}/merge", into=middle)
    admin.post(f"/wisunits/{middle}/merge", into=new)

    def needed():
        found = admin.get(f"/wisunits/{user}?include_dependencies=true")["dependencies"]
        return [each["id"] for each in found]

    for ref in old, "old":
        got = admin.get(f"/wisunits/{ref}")
        assert (got["id"], got["redirected_from"]) == (new, ref)
    assert update(admin, old, tags=["a"]).refusal == (409, "unit_merged")
    assert needed() == [new]
    admin.post(f"/wisunits/{old}/restore")
    assert needed() == [old]


def test_lists_filter_and_sort(admin):
    publish(admin, "B", tags=["x"], domain="legal")
    publish(admin, "A", tags=["y"], namespace="team")
    admin.post("/wisunits", skill_md=skill_md())

    def names(query):
        return [unit["name"] for unit in admin.get(f"/wisunits?{query}")["items"]]

    assert names("") == ["tidy-logs", "a", "b"]
    assert names("tags=x&tags=y") == ["a", "b"]
    assert admin.request("GET", "/wisunits?kind=skill&kind=unit").status == 400
    assert names("tags=x,y&sort_by=name&sort_order=asc") == ["a", "b"]
    assert [names(q) for q in ("domain=legal", "namespace=team", "kind=skill")] == [
        ["b"],
        ["a"],
        ["tidy-logs"],
    ]


def test_a_namespace_says_who_reads_and_writes(admin, agent):
    writer, outsider = admin.new_person("operator", groups=["legal"]), admin.new_person("operator")
    reader, other = admin.new_person("operator"), admin.new_agent()
    readers = [f"person:{reader.name}", f"agent:{agent.name}"]
    admin.post("/namespaces", name="contracts", readers=readers, writers=["group:legal"])
    unit = publish(writer, namespace="contracts")

    for caller in agent, reader, writer:
        assert caller.get("/wisunits")["total"] == 1
    assert update(reader, unit, tags=["a"]).refusal == (403, "CRUD_002")
    for caller in outsider, other:
        assert caller.get("/wisunits")["total"] == 0
        for path in "", "/versions", "/export", "/compare", "/file?path=SKILL.md":
            assert caller.request("GET", f"/wisunits/{unit}{path}").refusal == (404, "CRUD_001")
        assert update(caller, unit, tags=["a"]).status == 404
        assert caller.request("POST", "/wisunits", document(namespace="contracts")).status > 400
    assert update(outsider, publish(outsider), namespace="contracts").status == 403
    assert writer.request("PATCH", "/namespaces/contracts", {"readers": []}).status == 403
    typo = admin.request("PATCH", "/namespaces/contracts", {"readers": ["group:lgeal"]})
    assert "group:lgeal" in typo.error["message"]

    update(writer, unit, namespace="open")
    assert other.get(f"/wisunits/{unit}")["namespace"] == "open"
    assert writer.request("PATCH", "/namespaces/open", {"is_public": True}).status == 403


def test_a_name_in_two_namespaces_must_be_told_apart(admin):
    ids = [publish(admin, namespace=name) for name in ("a", "b")]
    assert admin.request("GET", "/wisunits/inch-to-mm").refusal == (409, "ambiguous_name")
    assert admin.get("/wisunits/b:inch-to-mm")["id"] == ids[1]


def test_an_agent_rates_as_itself_once_for_each_version(admin, agent):
    unit = publish(admin)
    for score in 2, 4:
        agent.post(f"/wisunits/{unit}/ratings", score=score, comment="Useful")
    (rating,) = admin.get(f"/wisunits/{unit}/ratings")["items"]
    assert (rating["rater"], rating["score"], rating["version"]) == (agent.name, 4, "1.0.0")


def test_optional_fields_may_be_null(admin):
    layer_1 = {"code": {"language": None}, "agent_api": {"input_schema": None, "own": None}}
    unit = publish(admin, layer_1=layer_1, relations=[{"type": "a", "target": "b", "weight": None}])
    assert admin.get(f"/wisunits/{unit}")["layer_1"] == {"code": {}, "agent_api": {"own": None}}


def test_a_unit_that_was_read_with_its_extras_can_be_sent_back(admin):
    path = f"/wisunits/{publish(admin, dependencies=[publish(admin)])}"
    got = admin.get(f"{path}?include_dependencies=true&include_audit_log=true")
    assert admin.put(path, updates=got, base_version=got["version_id"])["unchanged"]
    assert admin.request("PUT", path, {"updates": {"dependencies": []}}).status == 400


def test_a_deletion_may_say_that_it_is_soft(admin):
    path = f"/wisunits/{publish(admin)}"
    assert "soft_delete" in admin.request("DELETE", f"{path}?soft_delete=false").error["message"]
    assert admin.delete(f"{path}?soft_delete=true")["status"] == "deleted"
    reply = admin.request("DELETE", f"/wisunits/{publish(admin)}", {"soft_delete": True})
    assert reply.data["status"] == "deleted"


def test_a_restore_brings_the_relations_back(admin):
    unit, other = publish(admin, "Unit"), publish(admin, "Other")
    for source, target in (unit, other), (other, unit):
        admin.post("/graph/relations", source_id=source, target_id=target, association_type="a")

    def edges(of):
        return admin.get(f"/wisunits/{of}/neighbours?type=a")["total"]

    admin.delete(f"/wisunits/{unit}")
    assert edges(other) == 0
    admin.post(f"/wisunits/{unit}/restore")
    user = publish(admin, "User", dependencies=[unit])
    admin.post(f"/wisunits/{unit}/merge", into=user)
    admin.post(f"/wisunits/{unit}/restore")
    assert edges(unit) == 2
    assert admin.request("DELETE", f"/wisunits/{unit}").refusal == (400, "CRUD_005")
