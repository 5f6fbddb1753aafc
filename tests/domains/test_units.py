from apps.gateway.mcp import reading
from apps.wisunits.models import Unit
from tests.support.reviewing import written
from tests.support.units import document, publish


def refusal(api, domain, **metadata):
    error = api.request("POST", "/wisunits", document(domain=domain, metadata=metadata)).error
    assert error["code"] == "WU_005"
    return error["message"]


def test_metadata_must_fit_the_pack(admin, enable):
    earlier = publish(admin, domain="legal")
    for name in ("medical", "legal", "education"):
        enable(name)

    assert "metadata.icd10.1" in refusal(admin, "medical", icd10=["E11.9", "11.9E"])
    assert "jurisdiction" in refusal(admin, "legal")
    assert "locator" in refusal(admin, "legal", jurisdiction="DE", citations=[{"source": "BGB"}])
    assert "effective_from" in refusal(admin, "legal", jurisdiction="DE", effective_from="1/2/24")
    days = {"effective_from": "2020-01-02", "effective_until": "2020-01-01"}
    assert "effective_until" in refusal(admin, "legal", jurisdiction="DE", **days)
    assert "prerequisites" in refusal(admin, "education", level="primary", prerequisites="sums")
    assert admin.get(f"/wisunits/{earlier}")["status"] == "published"


def test_a_medical_unit_waits_for_an_expert(admin, enable):
    expert = admin.new_person("operator", groups=["experts-medical"])
    enable("medical")

    unit = written(admin, domain="medical")

    assert unit.state == "draft"
    unit.answer("L3", expert).data  # noqa: B018
    assert unit.state == "published"
    assert written(admin, domain="game").state == "published"


def test_a_waiting_draft_is_published_when_the_pack_is_turned_off(admin, enable):
    enable("medical")
    unit = written(admin, domain="medical")

    admin.post("/domains/medical/disable")

    assert unit.state == "published"


def test_a_draft_from_before_the_pack_is_not_published_unless_it_fits(admin, enable):
    unit = written(admin, domain="education", draft=True)
    enable("education")

    unit.publish()

    assert unit.state == "draft"


def test_readers_get_the_disclaimer_while_the_pack_is_on(admin, run, enable, signed_in):
    unit = publish(
        admin, domain="legal", metadata={"jurisdiction": "EU", "effective_until": "2018-05-24"}
    )
    at = f"/wisunits/{unit}"
    assert "disclaimer" not in admin.get(at)
    enable("legal")

    read = admin.get(at)

    said = read["disclaimer"]
    assert said.startswith("It was in force only until 2018-05-24.")
    assert said.endswith("It is not legal advice.")
    assert run.agent.post(f"/runs/{run.id}/units", unit=unit)["disclaimer"] == said
    version = Unit.objects.get(pk=unit).head
    assert reading.page_of(version, path=None, part=None, offset=0)["disclaimer"] == said
    assert said in signed_in.get(f"/units/{unit}").text
    assert admin.put(at, updates=read)["unchanged"]
    admin.post("/domains/legal/disable")
    assert "disclaimer" not in admin.get(at)


def test_prerequisites_make_a_learning_path(admin, agent, enable):
    def course(name, *needs, **more):
        metadata = {"level": "primary", "prerequisites": needs}
        return publish(admin, name=name, domain="education", metadata=metadata, **more)

    counting = course("counting")
    course("algebra", "fractions", "sums", "geometry")
    course("fractions", "sums")
    course("sums", dependencies=[counting])
    course("egg", "hen")
    course("hen", "egg")
    enable("education")

    path = agent.get("/domains/education/paths/algebra")

    assert [step["name"] for step in path["steps"]] == ["counting", "sums", "fractions", "algebra"]
    assert path["missing"] == ["geometry"]
    assert agent.request("GET", "/domains/education/paths/egg").refusal == (400, "WU_007")
