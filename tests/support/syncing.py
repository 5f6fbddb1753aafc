"""A peer that exists only as a key, and writes whatever bundles a test needs."""

import base64
import gzip
import json
import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from apps.sync import wire
from tests.support.units import document


def contents_of(bundle):
    return json.loads(gzip.decompress(bundle.partition(b"\n")[2]))["page"]


class PaperHub:
    def __init__(self, admin, namespace="team", **terms):
        self.admin, self.namespace, self.key = admin, namespace, Ed25519PrivateKey.generate()
        self.name, self.to = f"peer-{secrets.token_hex(4)}", admin.get("/sync/key")["public_key"]
        self.public_key = self.key.public_key().public_bytes_raw().hex()
        terms = {"mode": "bidirectional", "namespaces": [namespace]} | terms
        admin.post("/sync/peers", name=self.name, public_key=self.public_key, **terms)

    def deletion(self, name, after=None):
        history = [after["revision"], *after["history"]] if after else []
        named = {"namespace": self.namespace, "name": name}
        return named | {"revision": secrets.token_hex(10), "history": history}

    def change(self, name, after=None, *, number="1.0.0", files=(), reviews=(), **fields):
        files = {
            path: {"base64": base64.b64encode(data).decode(), "executable": False}
            for path, data in dict(files).items()
        }
        unit = {"number": number, "files": files, "reviews": dict(reviews)}
        unit["document"] = json.dumps(document(name=name, **fields))
        return self.deletion(name, after) | {"unit": unit}

    def page(self, *changes, after=0, upto=1):
        spans = {self.namespace: {"after": after, "upto": upto}}
        return {"spans": spans, "changes": list(changes), "echoes": [], "has_more": False}

    def signed(self, **message):
        return wire.pack(self.key, {"to": self.to} | message)

    def bundle(self, *changes, **span):
        return self.signed(kind="bundle", page=self.page(*changes, **span))

    def offer(self, bundle):
        return self.admin.request("POST", "/sync/import", bundle)

    def give(self, *changes, **span):
        return self.offer(self.bundle(*changes, **span)).data["received"]

    def export(self, **options):
        reply = self.admin.request("POST", f"/sync/peers/{self.name}/export", options)
        assert reply.status == 200, reply.content
        return contents_of(reply.content)
