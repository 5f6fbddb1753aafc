from typing import IO, Any

from drf_spectacular.types import OpenApiTypes

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.wisunits import exporting, importing, selectors
from apps.wisunits.api import inputs
from apps.wisunits.api.units import READERS
from apps.wisunits.serializers import ImportOutput

_ZIP = {(200, "application/zip"): OpenApiTypes.BINARY}
_BYTES = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


class ImportView(View):
    @route(
        "skills.import",
        who=Role.OPERATOR,
        query=inputs.ImportQuery,
        upload=True,
        returns=ImportOutput,
    )
    def post(self, caller: Caller, upload: IO[bytes], **options: Any) -> Any:
        """Import the skills in the body, which is a zip or one SKILL.md."""
        return importing.import_upload(actor=caller, upload=upload, **options)


class ExportView(View):
    @route("units.export", who=READERS, query=inputs.ExportQuery, returns=_ZIP)
    def get(self, caller: Caller, ref: str, **options: Any) -> Any:
        """The unit as a skill in a zip, in a folder of its name or at the root."""
        name, content = exporting.archive(caller, ref, **options)
        return downloads.attachment(f"{name}.zip", content, "application/zip")


class FileView(View):
    @route("units.file", who=READERS, query=inputs.FileQuery, returns=_BYTES)
    def get(self, caller: Caller, ref: str, path: str, original: bool, version: str = "") -> Any:
        """One of a version's files."""
        found = selectors.version(caller, selectors.unit(caller, ref), version)
        return downloads.attachment(path, exporting.file(found, path, original=original))
