class ModelError(Exception):
    """A model gave no usable answer. The message holds no key and nothing that was sent."""


class Refused(ModelError):
    """It would not take this input, though it may take another."""
