"""What a new skill starts as."""

from apps.skills.model import Skill

_BODY = """\
# {title}

Say in a few lines what the agent should achieve.

## Steps

1. Write each step as an order.
2. Put programs in `scripts/`, long reading in `references/` and templates in `assets/`, and name
   each file in the step that needs it.

## Example

Show one request and a good answer to it."""


def starter(name: str) -> Skill:
    return Skill(
        name=name,
        description="Say what this skill does and when to use it. Agents choose it by this line.",
        body=_BODY.format(title=name.replace("-", " ").capitalize()),
        metadata={"version": "1.0.0"},
    )
