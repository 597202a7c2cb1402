"""The version, apart from `dishloop` itself, which imports every floor."""

__version__ = "0.2.0"
