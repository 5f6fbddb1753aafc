"""WisHub. Importing this package loads no Django, so clients start quickly."""

__version__ = "0.1.0"
