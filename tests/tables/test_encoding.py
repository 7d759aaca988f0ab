from hypothesis import given, settings
from hypothesis import strategies as st

from irm.tables.encoding import as_utf8


@settings(max_examples=100)
@given(st.text(st.characters(exclude_categories=["C"]), min_size=1, max_size=6))
def test_utf8_is_never_taken_for_another_encoding(name):
    content = f"a,b\n{name},c\n".encode()
    assert as_utf8(content, "t") == content
