import re

from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.keys import slug


def test_a_safe_name_is_its_own_key_and_keys_never_change():
    assert [slug(name) for name in ("mi300x-0", "MI300X 0", "..")] == ["mi300x-0", "MI300X-0-bb2593e9", "x-5bd4aa19"]


@given(st.sets(st.text(" ./|,[]aé\n", max_size=4), max_size=30))
def test_keys_are_safe_and_distinct(names):
    keys = set(map(slug, names))
    assert len(keys) == len(names)
    assert all(re.fullmatch(r"\w[\w.+-]*", key, re.ASCII) and ".." not in key for key in keys)
