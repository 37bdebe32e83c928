"""The version of hwassets."""

__version__ = "0.2.0"
