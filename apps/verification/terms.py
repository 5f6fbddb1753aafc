"""What each review level asks by default, and which reviews are strict enough to count."""

from typing import Any

from django.conf import settings

from apps.verification.models import Review
from apps.wisunits.models import Namespace, ReviewLevel, Version

CHECKS = ("schema_validation", "dependency_check", "format_check", "security_scan", "examples")
EXTRA_CHECKS = ("consistency", "performance")
PEER_SHARE = 0.7
CONFIDENCE = 0.7
EARLIER_REVIEWS = 2


def models() -> list[str]:
    named = settings.WISHUB_LLM_REVIEW_MODELS or [settings.WISHUB_LLM_MODEL]
    return [name for name in dict.fromkeys(named) if name]


def experts_group(domain: str) -> str:
    return f"experts-{domain}"


def usual(level: str, version: Version) -> dict[str, Any]:
    peers = version.unit.namespace.peer_reviews
    by_level: dict[str, dict[str, Any]] = {
        ReviewLevel.AUTOMATIC: {"checks": list(CHECKS)},
        ReviewLevel.PEERS: {"min_reviews": peers, "threshold_score": PEER_SHARE},
        # With nobody named, any one expert of the domain answers.
        ReviewLevel.EXPERTS: {"expert_ids": [], "domain": version.document.get("domain", "")},
        ReviewLevel.MODELS: {"models": models(), "confidence_threshold": CONFIDENCE},
        ReviewLevel.ARBITRATION: {"reason": "", "evidence": []},
    }
    return by_level[level]


def counts(review: Review, namespace: Namespace) -> bool:
    """Or whoever starts a review could meet a requirement by choosing easy terms."""
    asked = review.terms
    if review.level == ReviewLevel.AUTOMATIC:
        return set(CHECKS) <= set(asked["checks"])
    if review.level == ReviewLevel.PEERS:
        is_enough = asked["min_reviews"] >= namespace.peer_reviews
        return bool(is_enough and asked["threshold_score"] >= PEER_SHARE)
    if review.level == ReviewLevel.MODELS:
        return bool(asked["confidence_threshold"] >= CONFIDENCE and not asked.get("is_partial"))
    return True
