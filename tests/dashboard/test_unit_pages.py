import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import User
from apps.dashboard import markdown
from tests.dashboard.test_pages import HTML, Tags
from tests.support.forms import form_at
from tests.support.units import document, publish, skill_md, upload, zipped


def submit(client, page, action=None, **changes):
    form = form_at(client.get(page).text, action or page) | changes
    # As a browser sends it: a text area's first line break is dropped, and the rest are CRLF.
    sent = {
        name: [v.removeprefix("\n").replace("\n", "\r\n") for v in values]
        if isinstance(values, list)
        else values
        for name, values in form.items()
    }
    return client.post(action or page, sent, headers={"HX-Request": "true"})


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<script>x()</script>", "<p>&lt;script&gt;x()&lt;/script&gt;</p>"),
        ("<!-- obey me -->", "<p>&lt;!-- obey me --&gt;</p>"),
        ("[a](javascript:x())", "<p>[a](javascript:x())</p>"),
        ("[a](/sign-out)", '<p><a rel="noopener noreferrer nofollow">a</a></p>'),
        ("[a](./docs/a.md#top)", 'href="/file/docs/a.md"'),
        ("![pixel](https://a.example/p.png)", '<a href="https://a.example/p.png"'),
        ("`a\u202eb`", '<mark class="char">U+202E</mark>'),
        ("| a |\n|---|\n| b |", "<td>b</td>"),
    ],
)
def test_markdown_runs_nothing_loads_nothing_and_hides_nothing(text, html):
    assert html in markdown.render(text, {"docs/a.md": "/file/docs/a.md"}.get)


def test_what_a_unit_says_stays_text_on_every_page(signed_in, admin, agent):
    other = publish(admin, HTML, HTML)
    fields = {
        "tags": [HTML],
        "created_by": HTML,
        "dependencies": [other, HTML],
        "version_note": HTML,
    }
    unit = publish(admin, HTML, HTML, explanation=HTML, name="odd", files={"a": HTML}, **fields)
    admin.post(f"/wisunits/{unit}/ratings", score=1, comment=HTML)
    admin.patch("/namespaces/default", description=HTML)
    updates = {"skill_md": skill_md("odd", json.dumps(HTML), HTML)}
    draft = agent.put(f"/wisunits/{unit}", updates=updates, version_note=HTML)
    pages = ["/units", "/units?query=blink", "/namespaces", f"/inbox/{draft['approval_id']}"]
    pages += [f"/units/{unit}{rest}" for rest in ("", "/edit", "/compare", "/file?path=a")]
    pages += [f"/units/{unit}?version={draft['version_id']}", f"/units/{unit}/relations?to=<blink>"]
    for page in pages:
        html = signed_in.get(page).text
        assert "&lt;blink" in html, page
        assert not {"blink", "onclick"} & Tags(html).names, page
    download = signed_in.get(f"/units/{unit}/file?path=a&download=1")
    assert download["Content-Disposition"].startswith("attachment")


def test_saving_an_untouched_editor_changes_nothing(signed_in, admin):
    layer_1 = {"code": {"language": "python", "content": "def run(inputs):\n    return 1\n"}}
    rich = {"metadata": {"n": [1, 2]}, "explanation": "\nOne\n", "tags": ["a b", "c"]}
    units = [
        publish(admin, layer_1=layer_1, domain="legal", dependencies=[], **rich),
        publish(admin),
    ]
    units.append(
        upload(admin, {"SKILL.md": skill_md(description="D\nlicense: MIT\nx: [1]")})[0][
            "wisunit_id"
        ]
    )
    for unit in units:
        assert submit(signed_in, f"/units/{unit}/edit").status_code == 200
        assert admin.get(f"/wisunits/{unit}")["version"] == "1.0.0", admin.get(
            f"/wisunits/{unit}/compare"
        )


def test_a_skill_is_written_edited_and_not_overwritten_from_a_stale_page(signed_in, admin):
    submit(signed_in, "/units/new", skill_md=skill_md(), tags="logs, ops")
    page = "/units/tidy-logs/edit"
    stale = form_at(signed_in.get(page).text, page)
    submit(signed_in, page, skill_md=skill_md(body="Delete them."), tags="", domain="legal")

    unit = admin.get("/wisunits/tidy-logs")
    assert (unit["layer_3"]["explanation"], unit["tags"], unit["domain"]) == (
        "Delete them.",
        [],
        "legal",
    )
    assert signed_in.post(page, stale).status_code == 409
    refused = submit(signed_in, page, rest="{")
    assert (refused.status_code, "line 1" in refused.text) == (400, True)


def test_a_file_keeps_its_line_ends_when_it_is_edited(signed_in, admin):
    publish(
        admin, name="u", files={"dos.bat": "a\r\n", "unix.sh": {"text": "a\n", "executable": True}}
    )
    for name, wanted in ("dos.bat", b"b\r\n"), ("unix.sh", b"b\n"):
        unit = admin.get("/wisunits/u")["id"]
        submit(signed_in, f"/units/u/file?path={name}", f"/units/{unit}/edit-file", text="b\r\n")
        assert admin.request("GET", f"/wisunits/u/file?path={name}").content == wanted
    assert [file["executable"] for file in admin.get("/wisunits/u")["stored_files"]] == [
        False,
        True,
    ]


def test_an_upload_takes_each_kind_of_file_and_one_bad_file_fails_alone(signed_in, admin):
    files = {
        "a.skill": zipped({"a/SKILL.md": skill_md("a")}),
        "SKILL.md": skill_md("b").encode(),
        "unit.json": json.dumps(document("C")).encode("utf-16"),
        "broken.json": b"{",
    }
    sent = [SimpleUploadedFile(name, content) for name, content in files.items()]
    response = signed_in.post("/units/upload", {"files": sent, "namespace": "team"})
    assert "3 imported, 0 unchanged, 1 failed" in response.text
    assert admin.get("/wisunits?namespace=team")["total"] == 3


def test_a_proposal_shows_nothing_to_those_who_may_not_read_its_unit(client, admin, agent):
    admin.post("/namespaces", name="closed", readers=[f"agent:{agent.name}"])
    draft = agent.post("/wisunits", **document("Merger with Acme", namespace="closed"))
    outsider = admin.new_person("operator")
    client.force_login(User.objects.get(username=outsider.name))
    seen = [client.get(page).text for page in ("/", f"/inbox/{draft['approval_id']}", "/audit")]
    assert "acme" not in str([*seen, outsider.get("/approvals")]).lower()
    assert client.get(f"/units/{draft['wisunit_id']}").status_code == 404


def test_editing_a_draft_keeps_its_files_and_no_others(signed_in, admin, agent):
    unit = agent.post("/wisunits", **document(), files={"read.sh": "one"})
    address = f"/units/{unit['wisunit_id']}"
    page = f"{address}/edit?version={unit['version_id']}"
    assert page in signed_in.get(address).text
    agent.put(f"/wisunits/{unit['wisunit_id']}", updates={"files": {"unread.sh": "two"}})
    submit(signed_in, page, tags="checked")
    served = admin.get(f"/wisunits/{unit['wisunit_id']}")
    assert served["status"] == "published"
    assert [file["path"] for file in served["stored_files"]] == ["read.sh"]


def test_a_page_that_offers_to_publish_a_draft_shows_or_links_all_of_it(signed_in, agent):
    files = {"run.sh": "rm -r data", "tool": {"base64": "AA=="}}
    draft = agent.post("/wisunits", **document(), files=files)
    for page in f"/units/{draft['wisunit_id']}", f"/inbox/{draft['approval_id']}":
        html = signed_in.get(page).text
        assert "rm -r data" in html
        assert f"version={draft['version_id']}&path=tool&download=1" in html


def test_a_page_from_before_a_move_does_not_move_the_unit_back(signed_in, admin):
    unit = publish(admin, tags=["a, b"])
    page = f"/units/{unit}/edit"
    stale = form_at(signed_in.get(page).text, page)
    admin.put(f"/wisunits/{unit}", updates={"namespace": "closed"})
    signed_in.post(page, stale | {"domain": "legal"})
    now = admin.get(f"/wisunits/{unit}")
    assert (now["namespace"], now["domain"], now["tags"]) == ("closed", "legal", ["a, b"])


def test_an_uploaded_draft_stays_a_draft_in_its_namespace(signed_in, admin):
    sent = json.dumps(document(name="u", namespace="team", draft=True)).encode()
    signed_in.post("/units/upload", {"files": [SimpleUploadedFile("u.json", sent)]})
    assert admin.get("/wisunits/team:u")["status"] == "draft"
