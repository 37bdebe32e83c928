"""What to offer a user who gave a name that nothing has."""

import difflib

_NEAR, _LISTED = 5, 10


def choices(wanted: str, known: list[str]) -> str | None:
    """Returns the end of a message: the near names, else the first of all. None if there are no names."""
    near = [one for one in known if wanted.lower() in one.lower()] or difflib.get_close_matches(wanted, known, _NEAR)
    if near:
        return f"did you mean {' or '.join(near[:_NEAR])}?"
    more = f" and {len(known) - _LISTED:,} more" if len(known) > _LISTED else ""
    return f"it has {', '.join(known[:_LISTED])}{more}" if known else None
