"""The HTML report, and the pictures that `hwassets plot` draws. What they show of a domain, that domain declares."""
