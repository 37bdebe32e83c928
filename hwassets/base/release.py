"""The version of hwassets."""

__version__ = "0.1.0"
