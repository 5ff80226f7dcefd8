from hypothesis import given
from hypothesis import strategies as st

from tfconform.containers.output import whole_lines


@given(st.lists(st.text("ab \r\n", max_size=5)))
def test_lines_do_not_depend_on_how_the_output_was_cut(pieces):
    assert list(whole_lines(pieces)) == "".join(pieces).splitlines()
