from django.core.files.uploadedfile import SimpleUploadedFile

from apps.sync.models import Conflict, Peer
from tests.support.syncing import PaperHub, contents_of
from tests.support.units import publish

HTML = "<blink>x</blink>"


def test_a_hub_is_pinned_changed_and_unpinned(signed_in):
    form = {"public_key": "a" * 64, "namespaces": "b, a\r\nc", "mode": "pull"}
    signed_in.post("/sync/pin", form | {"name": "staging", "trusts_reviews": "true"})
    assert Peer.objects.values_list("namespaces", "trusts_reviews").get() == ([*"abc"], True)
    signed_in.post("/sync/peers/staging", form)
    assert not Peer.objects.get().trusts_reviews
    signed_in.post("/sync/peers/staging/manage", {"command": "remove"})
    assert not Peer.objects.exists()


def test_a_bundle_is_imported_settled_and_exported(admin, signed_in):
    peer = PaperHub(admin)
    publish(admin, name="a", namespace="team")
    bundle = peer.bundle(peer.change("a", description=HTML), peer.change("<blink>"))
    signed_in.post("/sync/import", {"bundle": SimpleUploadedFile("b.wissync", bundle)})
    for page in ["/sync", *(f"/sync/conflicts/{each.pk}" for each in Conflict.objects.all())]:
        html = signed_in.get(page).content
        assert b"&lt;blink" in html
        assert b"<blink" not in html
    conflict = Conflict.objects.get(reason="diverged")
    choice = {"keep": "theirs", "revision": conflict.entry.revision}
    signed_in.post(f"/sync/conflicts/{conflict.pk}", choice)
    reply = signed_in.post(f"/sync/peers/{peer.name}/manage", {"command": "export"})
    assert HTML in contents_of(reply.content)["changes"][0]["unit"]["document"]
