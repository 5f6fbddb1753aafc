"""The built-in text detectors, one `DETECTOR` to a module.

Their input is untrusted, so every pattern must run in linear time: a repeat is bounded, or it is
possessive and cannot start again inside the run that it has just read.
"""
