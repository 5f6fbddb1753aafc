"""The protocol's codes for credits, bounties, tiers and rates."""

from apps.core.errors import Conflict, HubError, Invalid, NotFound


class TurnedOff(Conflict):
    code = "credits_off"


class KeyReused(Conflict):
    code = "key_reused"


class NoAccount(NotFound):
    code = "CRED_001"


class LowBalance(HubError):
    code, status = "INC_002", 402


class NoAgent(NotFound):
    code = "AG_QUAL_001"


class NoBounty(NotFound):
    code = "BOU_001"


class AlreadyClaimed(Conflict):
    code = "BOU_002"


class RewardNotCovered(HubError):
    code, status = "BOU_004", 402


class NoRate(Invalid):
    code = "EXCH_001"
