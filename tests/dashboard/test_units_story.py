"""Import, find, read, edit, compare and roll back, in a real browser."""

import subprocess
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.hub import WISHUB
from tests.support.units import skill_md

SKILLS = {
    "tidy-logs": ("Use when a disk fills up with old log files.", "# Tidy logs\n\nZip them."),
    "mail-drafts": ("撰写并发送商务邮件。", "# 邮件助手\n\n先写主题。"),
    "slow-queries": ("Find why a database is slow.", "# Slow queries\n\nRead the plan."),
}


@pytest.mark.needs("chromium")
def test_a_skill_from_import_to_rollback(hub, page, sign_in, tmp_path):
    namespace = f"story-{uuid.uuid4().hex[:8]}"
    for name, (description, body) in SKILLS.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(skill_md(name, description, body))
    command = [WISHUB, "skill", "import", str(tmp_path), "--namespace", namespace]
    subprocess.run(command, env=hub.client_env(hub.admin), check=True)
    sign_in(hub, f"/units?namespace={namespace}")

    for problem, title in ("怎么写邮件", "邮件助手"), ("the logs are filling my disk", "Tidy logs"):
        page.get_by_role("searchbox").fill(problem)
        page.keyboard.press("Enter")
        expect(page.locator("a.row")).to_have_count(1)
        expect(page.locator("a.row")).to_contain_text(title)
    expect(page.get_by_text("Search is by words only")).to_be_visible()
    page.locator("a.row").click()
    expect(page.locator(".markdown")).to_have_text("Zip them.")

    page.get_by_role("link", name="Edit").click()
    editor = page.get_by_label("SKILL.md")
    editor.fill(editor.input_value().replace("Zip", "Delete"))
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.locator(".markdown")).to_have_text("Delete them.")

    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".diff .removed")).to_contain_text("Zip them.")
    expect(page.locator(".diff .added")).to_contain_text("Delete them.")
    page.get_by_role("button", name="Make 1.0.0 current").click()
    expect(page.locator(".markdown")).to_have_text("Zip them.")
    assert hub.admin.get(f"/wisunits/{namespace}:tidy-logs")["version"] == "1.0.0"
