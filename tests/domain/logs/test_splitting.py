from hypothesis import given
from hypothesis import strategies as st

from lifecycle.domain.logs.splitting import LineSplitter


@given(st.lists(st.binary(max_size=9).map(lambda data: data + "é\n".encode()[: len(data) % 4])))
def test_lines_do_not_depend_on_where_the_bytes_were_cut(pieces):
    apart, together = LineSplitter(), LineSplitter()
    lines = [line for piece in pieces for line in apart.feed(piece)] + apart.end()
    assert lines == together.feed(b"".join(pieces)) + together.end()
