"""Runs code that nobody has vouched for, under limits and an egress policy. No Django here."""

from apps.sandbox.bubblewrap import Bubblewrap
from apps.sandbox.choosing import run
from apps.sandbox.egress import POLICIES, Egress
from apps.sandbox.jobs import BUBBLEWRAP, MONTY, Job, Limits, NoSandbox, Outcome
from apps.sandbox.recording import Recorder, Replayer

__all__ = [
    "BUBBLEWRAP",
    "MONTY",
    "POLICIES",
    "Bubblewrap",
    "Egress",
    "Job",
    "Limits",
    "NoSandbox",
    "Outcome",
    "Recorder",
    "Replayer",
    "run",
]
