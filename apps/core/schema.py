"""What the OpenAPI schema cannot learn from the serializers."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension

_ERROR = {
    "type": "object",
    "required": ["status", "error"],
    "properties": {
        "status": {"type": "string", "enum": ["error"]},
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string"},
                "message": {"type": "string"},
                "details": {},
            },
        },
    },
}


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "apps.core.api.KeyAuthentication"
    name = ["bearer", "header"]

    def get_security_requirement(self, auto_schema: Any) -> list[dict[str, list[Any]]]:
        return [{"bearer": []}, {"header": []}]

    def get_security_definition(self, auto_schema: Any) -> list[dict[str, str]]:
        return [
            {"type": "http", "scheme": "bearer"},
            {"type": "apiKey", "in": "header", "name": "X-WisHub-API-Key"},
        ]


def add_envelopes(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = _ERROR
    for methods in result["paths"].values():
        for operation in methods.values():
            for response in operation["responses"].values():
                if content := response.get("content", {}).get("application/json"):
                    content["schema"] = {
                        "type": "object",
                        "required": ["status", "data"],
                        "properties": {
                            "status": {"type": "string", "enum": ["success"]},
                            "data": content["schema"],
                        },
                    }
            operation["responses"]["default"] = {
                "description": "A failure.",
                "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
            }
    return result
