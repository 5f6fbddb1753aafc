"""The same requests over REST, for networks that let no websocket through."""

from string import Formatter
from urllib.parse import quote

import httpx

from ._errors import HubError, Transient, from_reply
from ._records import Json
from ._values import describe, encode

# Proxies drop a request that is silent for a minute. A socket has its pings.
_LONGEST_WAIT_SECONDS = 30

ROUTES = {
    "me": ("GET", "/me"),
    "tools.announce": ("PUT", "/agents/{agent_id}/tools"),
    "agents.get": ("GET", "/agents/{agent_id}"),
    "agents.invoke": ("POST", "/agents/{agent_id}/invoke"),
    "runs.start": ("POST", "/runs"),
    "runs.list": ("GET", "/runs"),
    "runs.get": ("GET", "/runs/{run_id}"),
    "runs.finish": ("POST", "/runs/{run_id}/finish"),
    "runs.report": ("POST", "/runs/{run_id}/events"),
    "runs.ask": ("POST", "/runs/{run_id}/questions"),
    "runs.confirm_plan": ("POST", "/runs/{run_id}/plan"),
    "runs.hand_over": ("POST", "/runs/{run_id}/hand-over"),
    "runs.messages": ("GET", "/runs/{run_id}/messages"),
    "runs.acknowledge": ("POST", "/runs/{run_id}/messages/acknowledge"),
    "runs.load_unit": ("POST", "/runs/{run_id}/units"),
    "actions.propose": ("POST", "/runs/{run_id}/actions"),
    "actions.result": ("POST", "/actions/{action_id}/result"),
    "actions.withdraw": ("POST", "/actions/{action_id}/withdraw"),
    "approvals.list": ("GET", "/approvals"),
    "approvals.get": ("GET", "/approvals/{approval_id}"),
    "approvals.decide": ("POST", "/approvals/{approval_id}/decision"),
    "tasks.submit": ("POST", "/tasks"),
    "tasks.submit_many": ("POST", "/tasks/batch"),
    "tasks.get": ("GET", "/tasks/{task_id}"),
    "tasks.cancel": ("POST", "/tasks/{task_id}/cancel"),
    "tasks.claim": ("POST", "/tasks/claim"),
    "tasks.heartbeat": ("POST", "/tasks/{task_id}/heartbeat"),
    "tasks.complete": ("POST", "/tasks/{task_id}/complete"),
    "tasks.fail": ("POST", "/tasks/{task_id}/fail"),
    "tasks.release": ("POST", "/tasks/{task_id}/release"),
    "units.search": ("GET", "/wisunits/search"),
    "units.get": ("GET", "/wisunits/{ref}"),
    "units.export": ("GET", "/wisunits/{ref}/export"),
    "units.create": ("POST", "/wisunits"),
    "units.update": ("PUT", "/wisunits/{ref}"),
    "units.rate": ("POST", "/wisunits/{ref}/ratings"),
    "executions.start": ("POST", "/wisunits/{ref}/execute"),
    "executions.get": ("GET", "/executions/{execution_id}"),
    "evolutions.list": ("GET", "/evolutions"),
    "evolutions.get": ("GET", "/evolutions/{evolution_id}"),
    "evolutions.submit": ("POST", "/evolutions/{evolution_id}/candidate"),
}


class Rest:
    def __init__(self, url: str, key: str, *, direct: bool) -> None:
        self._url = url
        self._http = httpx.AsyncClient(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"Bearer {key}", "Content-Type": "application/json"},
            # Each waiting call holds a connection; a cap would let them starve the results.
            limits=httpx.Limits(max_connections=None),
            timeout=httpx.Timeout(None, connect=5),
            trust_env=not direct,
        )

    async def request(self, topic: str, payload: Json) -> Json:
        method, route = ROUTES[topic]
        body = dict(payload)
        if "{agent_id}" in route and "agent_id" not in body:
            body["agent_id"] = (await self.request("me", {}))["name"]
        names = [name for _, name, _, _ in Formatter().parse(route) if name]
        path = route.format(**{name: quote(str(body.pop(name)), safe="") for name in names})
        if method == "GET":
            query, content = body, None
        else:
            query = {"wait": min(body.pop("wait"), _LONGEST_WAIT_SECONDS)} if "wait" in body else {}
            content = encode(body)
        try:
            response = await self._http.request(method, path, params=query, content=content)
        except httpx.RequestError as error:
            raise Transient(describe(error)) from error
        if response.is_success and response.headers.get("Content-Type") == "application/zip":
            return {"content": response.content}
        return self._unwrap(response)

    async def close(self) -> None:
        await self._http.aclose()

    def _unwrap(self, response: httpx.Response) -> Json:
        status = response.status_code
        try:
            envelope = response.json()
            data: Json = dict(envelope["data" if response.is_success else "error"])
        except (ValueError, KeyError, TypeError):
            # No envelope: the answer came from a reverse proxy, or from another program.
            if status >= 500 or status in (408, 429):
                raise Transient(f"HTTP {status}") from None
            raise HubError(f"{self._url} did not answer like a hub (HTTP {status}).") from None
        if not response.is_success:
            raise from_reply(status, data)
        return data
