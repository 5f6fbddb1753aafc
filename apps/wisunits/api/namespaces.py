from typing import Any

from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.wisunits import namespaces
from apps.wisunits.api import inputs
from apps.wisunits.models import Namespace
from apps.wisunits.serializers import NamespaceOutput


class NamespacesView(View):
    @route("namespaces.list", who=Role.VIEWER, query=PageQuery, returns=page_of(NamespaceOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """The namespaces that the caller may read or manage."""
        rows = Namespace.objects.filter(pk__in=[each.pk for each in namespaces.listed(caller)])
        return present_page(NamespaceOutput, rows, **page)

    @route(
        "namespaces.create",
        who=Role.OPERATOR,
        body=inputs.NamespaceInput,
        returns=NamespaceOutput,
        status=201,
    )
    def post(self, caller: Caller, **fields: Any) -> Any:
        """Create a namespace."""
        return present(NamespaceOutput, namespaces.create(actor=caller, **fields))


class NamespaceView(View):
    @route("namespaces.get", who=Role.VIEWER, returns=NamespaceOutput)
    def get(self, caller: Caller, namespace: str) -> Any:
        """One namespace."""
        return present(NamespaceOutput, namespaces.named(caller, namespace))

    @route(
        "namespaces.change", who=Role.OPERATOR, body=inputs.NamespaceChange, returns=NamespaceOutput
    )
    def patch(self, caller: Caller, namespace: str, **fields: Any) -> Any:
        """Change its readers, writers and reviews. For an admin, or the namespace's creator."""
        return present(NamespaceOutput, namespaces.change(actor=caller, name=namespace, **fields))
