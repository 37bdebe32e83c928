"""Masks passwords and tokens in a command or a line of a log, before that becomes a name or is shown to others."""

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache

MASK = "***"

_SECRET_NAME = re.compile(
    r""".*(?:
        pass(?:word|wd|phrase) | [-_]pwd | secret | credentials? | authorization | cookie
        | (?:api|access|secret|private|license)[-_.]?keys?
        | (?:api|access|auth|bearer|refresh|hf|hub|gh|github|gitlab|npm)[-_.]?token
        | (?:db|pg|sql|redis|smtp|admin|root|user|ssh)[-_.]?pass
    ) | (?-i:Pwd)""",
    re.IGNORECASE | re.VERBOSE,
)
_TOKEN_NAME = re.compile(r"(?i:token)|[A-Z\d_]+_TOKEN")
_DOUBTFUL_NAME = re.compile(r"(?:.*[-_.])?(?:key|token|auth|pass|pat)", re.IGNORECASE)
"""--wandb-key is a secret, and --sort-key is not. Masking the second would make one series of several."""
_LIKE_A_KEY = re.compile(r"^sk-|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}")

# NAME=VALUE, --name VALUE, and "Name: VALUE" as in a header or JSON. The lookahead lets one lie within another.
_NAMED_VALUE = re.compile(
    r"""(?<![\w.-])(?=
        (?P<dashes>--?)?(?P<name>[A-Za-z][\w.-]{0,80})
        (?: = | "?:\s*(?:(?i:bearer|basic|token)\s+)? | (?(dashes)\s+(?!-)|(?!)) )
        (?P<value> "[^"]*" | '[^']*' | [^\s"',;&]+ )
    )""",
    re.VERBOSE,
)
_LOGIN = re.compile(r"[A-Za-z][^\s:]*:\S+")
"""NAME:PASSWORD, as curl takes it after -u."""
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
_TOKEN_IN_URL = re.compile(r"://([\w-]{32,})@")
_TOKEN = re.compile(r"(?<![\w-])((?:sk-(?:[a-z\d]+-){0,2}|hf_|gh[pousr]_|github_pat_|glpat-)[A-Za-z\d]{20}[\w-]*)")


def masked(text: str) -> str:
    """Returns the text with each value masked that its name or its form shows to be a secret."""
    parts, done = [], 0
    for start, end in sorted(_secret_spans(text)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def masked_arguments(command: list[str]) -> list[str]:
    """The same for a command's arguments, where a value is a whole argument, whatever spaces and quotes it holds."""
    return [_masked_argument(before, argument) for before, argument in itertools.pairwise(["", *command])]


def _masked_argument(before: str, argument: str) -> str:
    name, _, value = argument.partition("=")
    is_value = before.startswith("-") and not argument.startswith("-")
    if is_value and _is_secret(before.lstrip("-"), argument):
        return MASK
    is_script = re.fullmatch(r"-[a-z]*c", before)  # as of `sh -c`, where a space does end a value
    if value and not is_script and " " not in name and _is_secret(name.lstrip("-"), value):
        return f"{name}={MASK}"
    return masked(argument)


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    for found in _NAMED_VALUE.finditer(text):
        if _is_secret(found["name"], found["value"].strip("\"'")):
            yield found.span("value")
    for pattern in (_PASSWORD_IN_URL, _TOKEN_IN_URL, _TOKEN):
        yield from (found.span(1) for found in pattern.finditer(text))


_is_name_of_a_secret = lru_cache(maxsize=1024)(_SECRET_NAME.fullmatch)  # a log repeats its names on every line


def _is_secret(name: str, value: str) -> bool:
    if _is_name_of_a_secret(name):
        return True
    if _TOKEN_NAME.fullmatch(name):
        return not value.isdecimal()  # a language model's token has a number
    if name in ("u", "user"):
        return bool(_LOGIN.fullmatch(value))
    return bool(_DOUBTFUL_NAME.fullmatch(name) and _LIKE_A_KEY.search(value))
