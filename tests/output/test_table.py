from hypothesis import given
from hypothesis import strategies as st
from tabulate import tabulate

from robustcmp.output.tables import pipe_table

words = st.text("ab1.→µ界🔵", min_size=1, max_size=9) | st.sampled_from(
    ["e\u0301", "\x1b[31mSLOW\x1b[39m"]
)
aligns = st.lists(st.sampled_from(["left", "center", "right"]), min_size=3, max_size=3)


@given(st.lists(st.lists(words, min_size=3, max_size=3), min_size=2, max_size=5), aligns)
def test_the_layout_is_that_of_tabulate(rows, aligns):
    headers, *cells = rows
    expected = tabulate(cells, headers, "github", colalign=aligns, disable_numparse=True)
    assert pipe_table(headers, aligns, cells) == expected
