import json
import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.dashboard import flowchart
from apps.workflows.models import Workflow
from tests.workflows.flows import Flow

HTML = "<img src=x>"
HTMX = {"HX-Request": "true"}


def test_a_workflow_is_checked_submitted_followed_and_resumed(signed_in, flows):
    call = {"step_id": "u", "skill_id": flows.unit("return inputs"), "inputs": {HTML: HTML}}
    body = flows.body(call, flows.task("a", "u"), workflow_id="w")
    body["workflow"] |= {"name": HTML, "description": HTML}
    form = {"source": json.dumps(body)}
    drawn = signed_in.post("/workflows/new", form | {"command": "check"}, headers=HTMX).text
    assert (drawn.count('class="node"'), drawn.count('class="arrow"')) == (2, 1)
    assert not Workflow.objects.exists()
    refused = signed_in.post("/workflows/new", {"source": "a: 1"}, headers=HTMX)
    assert (refused.status_code, refused.text) == (400, "Line 1: a: Unknown field.")

    assert signed_in.post("/workflows/new", form).url == "/workflows/w"
    flow = Flow(flows, "w")
    unit, task = flow.advanced()["steps"]
    flows.admin.patch(flow.board, values={HTML: HTML, "items": 1})
    links = re.findall(r'data-tone="(\w+)" href="(.*?)"', signed_in.get(flow.path).text)
    assert links == [
        ("good", f"/executions/{unit['execution_id']}"),
        ("active", f"/tasks/{task['task_id']}"),
    ]
    signed_in.post(f"{flow.path}/manage", {"command": "cancel", "reason": HTML})
    for page in "/workflows", flow.path:
        text = signed_in.get(page).text
        assert HTML not in text
        assert "cancelled the workflow. &lt;img" in text
    signed_in.post(f"{flow.path}/manage", {"command": "resume"})
    assert flow.having("running") == "a"


@settings(max_examples=40)
@given(st.sets(st.sampled_from(list(combinations("abcdefg", 2)))))
def test_boxes_do_not_overlap_and_no_arrow_crosses_one(edges):
    chart = flowchart.lay_out({n: [a for a, b in sorted(edges) if b == n] for n in "gfedcba"})
    boxes = {box.name: box for box in chart.boxes}
    for one, other in combinations(chart.boxes, 2):
        assert one.y != other.y or abs(one.x - other.x) > flowchart.WIDTH
    assert all(0 <= box.x <= chart.width - flowchart.WIDTH for box in chart.boxes)
    assert {(arrow.source, arrow.target) for arrow in chart.arrows} == edges
    for arrow in chart.arrows:
        assert boxes[arrow.source].y < boxes[arrow.target].y
        for x, bottom in re.findall(r"(\d+) \d+V(\d+)", arrow.path):
            beside = [box for box in chart.boxes if box.y + flowchart.HEIGHT == int(bottom)]
            assert not any(box.x <= int(x) <= box.x + flowchart.WIDTH for box in beside)
