"""Every limit of the hub, tried just under and just over. docs/api.md has the figures."""
