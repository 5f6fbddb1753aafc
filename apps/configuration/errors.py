"""The codes of protocol 10.1."""

UNKNOWN = "CFG_001"
INVALID = "CFG_002"
NO_PLUGIN = "CFG_004"
