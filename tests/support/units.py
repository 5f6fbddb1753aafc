"""Units and skills for tests."""

import io
import uuid
import zipfile


def document(title="Inch to mm", description=None, **fields):
    """A valid unit. Keywords such as `dependencies` and `explanation` go into their layers."""
    layer_2 = {"metadata": {}, "schema": {}}
    layer_3 = {"title": title, "description": description or f"About {uuid.uuid4().hex}."}
    for layer, names in (
        (layer_2, "metadata schema dependencies relations"),
        (layer_3, "explanation"),
    ):
        layer |= {name: fields.pop(name) for name in names.split() if name in fields}
    return {"layer_1": {}, "layer_2": layer_2, "layer_3": layer_3} | fields


def publish(api, *args, **fields):
    """The new unit's id."""
    return api.post("/wisunits", **document(*args, **fields))["wisunit_id"]


def skill_md(
    name="tidy-logs", description="Use when logs pile up.", body="# Tidy logs\n\nZip them."
):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def zipped(files):
    """Paths that end in .sh are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path.endswith(".sh") else 0o100644) << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


def upload(api, files, namespace=""):
    """Import these files as one zip, and return the results."""
    reply = api.request("POST", f"/skills/import?namespace={namespace}", raw=zipped(files))
    return reply.data["results"]
