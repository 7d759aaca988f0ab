from hypothesis import given, settings
from hypothesis import strategies as st

from irm.tables.delimited import split_csv
from irm.tables.plain import split_plain

cell = st.builds(
    lambda stem, tail, quoted: f'"{stem}{tail}"' if quoted else stem + tail,
    st.sampled_from(["", "abcdefg", "abcdefgh", "abcdefghijk", "abcdefghijklmnop"]),
    st.text("aé東", min_size=1, max_size=3),
    st.booleans(),
)


@settings(max_examples=150)
@given(st.lists(st.lists(cell, min_size=1, max_size=4), min_size=5), st.sampled_from(["", "\n"]))
def test_the_array_splitter_agrees_with_the_csv_module(rows, end):
    content = ("\n".join(map(",".join, rows)) + end).encode()

    def spelled(codes, texts, widths, lines):
        return [texts[code] for code in codes], list(widths), list(lines)

    assert spelled(*split_plain(content, "t", ",")) == spelled(*split_csv(content, "t", ","))


def test_a_quoted_separator_is_left_to_the_csv_module():
    assert split_plain(b'first,"second, too"\n', "t", ",") is None
