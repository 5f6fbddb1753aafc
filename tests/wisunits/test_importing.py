import io
import zipfile

import pytest
from django.core.files.storage import storages

from apps.core import limits
from tests.safety.samples import github_token
from tests.support.units import document, publish, skill_md, upload, zipped

SKILL = {
    "tidy-logs/SKILL.md": skill_md(),
    "tidy-logs/run.sh": "echo hi\n",
    "tidy-logs/a.bin": b"\0",
}


def status(admin, files):
    (result,) = upload(admin, files)
    return result["status"], result["version"]


def exported(api, query=""):
    return api.request("GET", f"/wisunits/tidy-logs/export?{query}").content


def test_files_and_their_bits_go_in_and_come_out(admin, agent):
    assert status(admin, SKILL) == ("imported", "1.0.0")
    for layout, folder in ("folder", "tidy-logs/"), ("root", ""):
        content = exported(agent, f"layout={layout}")
        archive = zipfile.ZipFile(io.BytesIO(content))
        assert archive.read(f"{folder}a.bin") == b"\0"
        assert archive.getinfo(f"{folder}run.sh").external_attr >> 16 & 0o111
        assert admin.request("POST", "/skills/import", raw=content).data["unchanged"] == 1
    original = agent.request("GET", "/wisunits/tidy-logs/file?path=SKILL.md&original=true")
    assert original.content.decode() == skill_md()


def test_only_a_real_change_makes_a_version(admin):
    upload(admin, SKILL)
    windows = {p: c.replace("\n", "\r\n") if isinstance(c, str) else c for p, c in SKILL.items()}
    assert status(admin, windows) == ("unchanged", "1.0.0")
    assert status(admin, SKILL | {"tidy-logs/a.bin": b"\0\0"}) == ("imported", "1.0.1")
    assert status(admin, SKILL) == ("imported", "1.0.2")
    fewer = {"tidy-logs/SKILL.md": skill_md(description="New.\nversion: 2.0.0")}
    assert status(admin, fewer) == ("imported", "2.0.0")
    assert admin.get("/wisunits/tidy-logs")["stored_files"] == []


def test_an_import_keeps_what_was_done_on_the_hub(admin):
    upload(admin, SKILL)
    edit = {"skill_md": skill_md(body="Edited here."), "domain": "legal"}
    admin.put("/wisunits/tidy-logs", updates=edit)
    (result,) = upload(admin, SKILL)
    assert (result["status"], "1.0.1 stays" in result["warnings"][0]) == ("unchanged", True)
    assert admin.request("POST", "/skills/import", raw=exported(admin)).data["unchanged"] == 1

    upload(admin, SKILL | {"tidy-logs/SKILL.md": skill_md(body="Edited there.")})
    unit = admin.get("/wisunits/tidy-logs")
    assert (unit["layer_3"]["explanation"], unit["domain"]) == ("Edited there.", "legal")


def test_a_merged_skill_does_not_come_back_with_the_next_import(admin):
    upload(admin, SKILL)
    admin.post("/wisunits/tidy-logs/merge", into=publish(admin))
    assert status(admin, SKILL)[0] == "unchanged"


def test_one_bad_skill_fails_alone_and_findings_only_advise(admin):
    publish(admin, name="taken")
    token = github_token(3)
    files = {
        "a/SKILL.md": skill_md("a", body=f"One\n\nexport GITHUB_TOKEN={token}"),
        "b/SKILL.md": b"\0\1\2",
        "taken/SKILL.md": skill_md("taken"),
    }
    good, broken, clash = upload(admin, files)
    (finding,) = good["findings"]
    assert (good["status"], finding["file"], finding["line"]) == ("imported", "SKILL.md", 8)
    assert token not in str(good)
    assert (broken["status"], "SKILL.md" in broken["error"]) == ("failed", True)
    assert "is not a skill" in clash["error"]


def test_any_unit_can_be_exported_and_files_can_be_changed(admin):
    files = {"a.txt": "one", "b.sh": {"text": "ls", "executable": True}}
    admin.post("/wisunits", **document(name="tidy-logs", metadata={"n": [1]}, files=files))
    admin.put("/wisunits/tidy-logs", updates={"files": {"a.txt": None, "c": {"base64": "AA=="}}})
    archive = zipfile.ZipFile(io.BytesIO(exported(admin, "layout=root")))
    assert sorted(archive.namelist()) == ["SKILL.md", "b.sh", "c"]
    assert b"# Inch to mm" in archive.read("SKILL.md")
    changes = admin.get("/wisunits/tidy-logs/compare")["changes"]
    assert [(c["part"], c["status"], c["diff"]) for c in changes] == [
        ("a.txt", "removed", "@@ -1 +0,0 @@\n-one"),
        ("c", "added", None),
    ]


def test_a_damaged_file_is_never_served(admin):
    admin.post("/wisunits", **document(name="u", files={"a": "only this test has this text"}))
    sha256 = admin.get("/wisunits/u")["stored_files"][0]["sha256"]
    with open(storages["units"].path(f"{sha256[:2]}/{sha256}"), "w") as file:
        file.write("damaged")
    assert admin.request("GET", "/wisunits/u/file?path=a").refusal == (500, "WS_999")


@pytest.mark.parametrize("body", [b"", b"PK\3\4 cut short", zipped({"README.md": "No skill."})])
def test_an_upload_without_a_skill_says_so(admin, body):
    reply = admin.request("POST", "/skills/import", raw=body)
    assert reply.data["failed"] if reply.status == 200 else reply.refusal == (400, "invalid_skill")


def test_an_upload_may_be_larger_than_other_bodies(hub):
    large = {"big/SKILL.md": skill_md("big"), "big/data.bin": b"\0" * (5 * limits.BODY_BYTES)}
    assert upload(hub.admin, large, "large")[0]["status"] == "imported"
    over = hub.admin.request("POST", "/skills/import", raw=b"0" * (limits.UPLOAD_BYTES + 1))
    assert (over.status, "64 MiB" in over.error["message"]) == (413, True)


def test_an_import_says_when_it_replaces_an_edit_and_keeps_a_given_title(admin):
    admin.post("/wisunits", skill_md=skill_md(), layer_3={"title": "Our title"})
    admin.put("/wisunits/tidy-logs", updates={"skill_md": skill_md(body="# Edited here")})
    (over_edit,) = upload(admin, SKILL)
    (over_import,) = upload(admin, {"SKILL.md": skill_md(body="# Edited there")})
    assert "replaces version 1.0.1" in over_edit["warnings"][0]
    assert over_import["warnings"] == []
    assert admin.get("/wisunits/tidy-logs")["layer_3"]["title"] == "Our title"


def test_a_skill_that_was_merged_into_a_deleted_one_is_imported_anew(admin):
    upload(admin, SKILL)
    admin.delete(f"/wisunits/{admin.post('/wisunits/tidy-logs/merge', into=publish(admin))['id']}")
    assert status(admin, SKILL) == ("imported", "1.0.0")


def test_a_new_number_alone_is_a_change(admin):
    for stated, wanted in ("1.0.0", "1.0.0"), ("2.0.0", "2.0.0"), ("spring", "2.0.1"):
        files = {"SKILL.md": skill_md(description=f"D\nversion: {stated}")}
        assert [status(admin, files) for _ in "12"] == [("imported", wanted), ("unchanged", wanted)]
