from typing import Any
from uuid import UUID

from django.urls import path

from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.proofs import selectors
from apps.proofs.serializers import (
    ChallengeInput,
    ChallengeOutput,
    CredentialOfferInput,
    CredentialOfferOutput,
    CredentialOutput,
    CredentialRequestInput,
    IssuerOutput,
    PinInput,
    PinOutput,
    ProofInput,
    ProofOutput,
    ProofQuery,
    SignedCredentialOutput,
    UnpinnedOutput,
)
from apps.proofs.services import issuing, keys, verifying

_ANYONE = (Role.VIEWER, AGENT)


class IssuerView(View):
    @route("issuer.get", who=_ANYONE, returns=IssuerOutput)
    def get(self, caller: Caller) -> Any:
        """This hub's public key, for other hubs to pin."""
        return present(IssuerOutput, selectors.issuer(caller))

    @route("issuer.create", who=Role.ADMIN, returns=IssuerOutput)
    def post(self, caller: Caller) -> Any:
        """Have a key generated in the background, unless there is one."""
        keys.request(actor=caller)
        return present(IssuerOutput, selectors.issuer(caller))

    @route("issuer.delete", who=Role.ADMIN, returns=IssuerOutput)
    def delete(self, caller: Caller) -> Any:
        """Delete the key, and so stop issuing. This revokes nothing."""
        keys.delete(actor=caller)
        return present(IssuerOutput, selectors.issuer(caller))


class OffersView(View):
    @route(
        "credentials.offer",
        who=AGENT,
        body=CredentialOfferInput,
        returns=CredentialOfferOutput,
        status=201,
    )
    def post(self, caller: Caller, task_type: str) -> Any:
        """Ask for a credential."""
        return present(CredentialOfferOutput, issuing.offer(actor=caller, task_type=task_type))


class IssueView(View):
    @route(
        "credentials.issue",
        who=AGENT,
        body=CredentialRequestInput,
        returns=SignedCredentialOutput,
        status=201,
    )
    def post(self, caller: Caller, **given: Any) -> Any:
        """Take an offer, with a request that blinds the link secret."""
        row, credential = issuing.issue(actor=caller, **given)
        return present(CredentialOutput, row) | {"credential": credential}


class CredentialsView(View):
    @route("credentials.list", who=_ANYONE, query=PageQuery, returns=page_of(CredentialOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """The credentials that this hub has issued, newest first. An agent sees its own."""
        return present_page(CredentialOutput, selectors.credentials(caller), **page)


class PinsView(View):
    @route("issuer_pins.list", who=Role.VIEWER, query=PageQuery, returns=page_of(PinOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """The issuers whose credentials this hub believes."""
        return present_page(PinOutput, selectors.pins(caller), **page)

    @route("issuer_pins.add", who=Role.ADMIN, body=PinInput, returns=PinOutput, status=201)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Pin another hub's public key."""
        return present(PinOutput, verifying.pin(actor=caller, **given))


class PinView(View):
    @route("issuer_pins.remove", who=Role.ADMIN, returns=UnpinnedOutput)
    def delete(self, caller: Caller, pin_id: UUID) -> Any:
        """Unpin an issuer. The proofs from its credentials stop being evidence."""
        verifying.unpin(actor=caller, pin_id=pin_id)
        return present(UnpinnedOutput, {"pin_id": pin_id})


class ChallengesView(View):
    @route("proofs.challenge", who=AGENT, body=ChallengeInput, returns=ChallengeOutput, status=201)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Ask for a nonce to prove a claim against. It is this agent's, and takes one answer."""
        return present(ChallengeOutput, verifying.challenge(actor=caller, **given))


class VerifyView(View):
    @route("proofs.verify", who=AGENT, body=ProofInput, returns=ProofOutput)
    def post(self, caller: Caller, **given: Any) -> Any:
        """Answer a challenge. A proof that does not hold is the error `ZKP_002`."""
        return present(ProofOutput, verifying.verify(actor=caller, **given))


class ProofsView(View):
    @route("proofs.list", who=_ANYONE, query=ProofQuery, returns=page_of(ProofOutput))
    def get(self, caller: Caller, agent_id: str, **page: int) -> Any:
        """Proofs that were verified or refused, newest first. An agent sees its own."""
        return present_page(ProofOutput, selectors.proofs(caller, agent_id), **page)


urlpatterns = [
    path("proofs", ProofsView.as_view()),
    path("proofs/issuer", IssuerView.as_view()),
    path("proofs/offers", OffersView.as_view()),
    path("proofs/offers/<uuid:offer_id>/credential", IssueView.as_view()),
    path("proofs/credentials", CredentialsView.as_view()),
    path("proofs/pins", PinsView.as_view()),
    path("proofs/pins/<uuid:pin_id>", PinView.as_view()),
    path("proofs/challenges", ChallengesView.as_view()),
    path("proofs/challenges/<uuid:challenge_id>/verify", VerifyView.as_view()),
]
