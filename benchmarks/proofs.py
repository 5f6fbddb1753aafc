"""The CPU time of each step of a threshold proof, without HTTP or a database."""

import json
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from apps.proofs import library, scheme
from wishub.client.proofs import _present

KEYS, PROOFS = 5, 30

spent: defaultdict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(step: str) -> Iterator[None]:
    began = time.process_time()
    yield
    spent[step].append(time.process_time() - began)


def main() -> None:
    anoncreds, now = library.require(), datetime.now(UTC)
    for _ in range(KEYS):
        with timed("generate a key"):
            public, key_proof, private = library.generate_key()
    issuer_id, definition = scheme.fingerprint(public), scheme.definition(public)
    values = {name: scheme.raw(name, "a") for name in scheme.REVEALS.values()}
    values |= {"trust": "820", "expires": str(scheme.minutes(now) + 7 * 24 * 60)}
    for _ in range(PROOFS):
        secret, offer = anoncreds.create_link_secret(), library.offer(issuer_id, key_proof)
        blinded, blinding = anoncreds.CredentialRequest.create(
            "e", None, definition, secret, "s", offer
        )
        with timed("sign a credential"):
            signed = library.sign(
                public_key=public,
                private_key=private,
                offer=offer,
                request=blinded.to_dict(),
                values=values,
            )
        credential = anoncreds.Credential.load(signed).process(blinding, secret, definition)
        held = {"credential": credential.to_dict(), "link_secret": secret}
        held |= {"schema": scheme.SCHEMA, "definition": definition}
        request = scheme.request(
            kind="range", issuer_id=issuer_id, nonce=library.nonce(), until=now, least=750
        )
        bounds = {name: each["p_value"] for name, each in request["requested_predicates"].items()}
        with timed("make a proof"):
            proof = _present(anoncreds, held, "task_type", bounds, request["nonce"])
        with timed("verify it"):
            library.verify(proof, request=request, issuer_id=issuer_id, public_key=public)
    for step, seconds in spent.items():
        print(
            f"{step}: {statistics.median(seconds):.3f} s ({min(seconds):.3f} to {max(seconds):.3f})"
        )
    print(f"a proof: {len(json.dumps(proof, separators=(',', ':')))} bytes")


if __name__ == "__main__":
    main()
