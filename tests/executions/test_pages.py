from tests.executions.units import layer, unit
from tests.support.units import document

HTML = "</textarea><blink>"


def test_a_person_runs_a_unit_and_replays_it(admin, signed_in):
    given = document(layer_1=layer("print(inputs['a'])\nreturn inputs"))
    given["layer_3"]["examples"] = [{"input": {"a": HTML}, "output": {"a": HTML}}]
    ref = admin.post("/wisunits", **given)["wisunit_id"]
    assert f"/units/{ref}/executions" in signed_in.get(f"/units/{ref}").text
    form = signed_in.get(f"/units/{ref}/executions").text
    assert "&lt;/textarea&gt;&lt;blink&gt;" in form

    trace = signed_in.post(f"/units/{ref}/execute", {"inputs": f'{{"a": "{HTML}"}}'}, follow=True)
    assert trace.text.count("&lt;blink&gt;") == 3
    assert "<blink>" not in trace.text
    replayed = signed_in.post(f"{trace.redirect_chain[0][0]}/replay", follow=True)
    assert "The result is the same." in replayed.text
    assert "Replay: the same" in signed_in.get(f"/units/{ref}").text


def test_the_form_explains_a_mistake_and_a_missing_sandbox(admin, signed_in, settings):
    settings.WISHUB_BUBBLEWRAP = "off"
    ref = unit(admin, files={"a.sh": "true"})
    assert "WISHUB_BUBBLEWRAP" in signed_in.get(f"/units/{ref}/executions").text
    for form, cause in [({"inputs": "{"}, "not valid JSON"), ({"args": "'a"}, "not closed")]:
        refused = signed_in.post(f"/units/{ref}/execute", form)
        assert refused.status_code == 400
        assert cause in refused.text
