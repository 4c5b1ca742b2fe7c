from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onemaster.broker_ref.core.frames import (
    MAX_HEAD_BYTES,
    VERSIONS,
    Frame,
    FrameParser,
    ProtocolError,
    encode_frame,
)
from support.broker_stores import repeatable

LIMIT = 200
texts = st.text(st.sampled_from("ab :\\\n\rcné€"), max_size=6)
frames = st.builds(
    Frame,
    st.sampled_from(["SEND", "ACK", "X"]),
    st.dictionaries(texts.filter(bool), texts, max_size=4),
    st.binary(max_size=30),
)
fragments = st.sampled_from(
    [b"SEND", b"\n", b"\r\n", b"\n\n", b"\0", b":", b"a:b\n", b"\\", b"\\c", b"\xff", b"x" * 90]
    + [b"content-length:%b\n" % length for length in (b"0", b"3", b"-1", b"999", b"9" * 30)]
    + [b"SEND\n\n", b"SEND\n\n\0"] * 3
)
cuts = st.lists(st.integers(0, 400), max_size=12)


def parse(data, cuts=(), version="1.2", limit=LIMIT):
    """The frames, and then the error's text if there is one."""
    parser = FrameParser(limit)
    parser.version = version
    edges = [0, *sorted(cuts), max([len(data), *cuts])]
    results = []
    try:
        for start, end in pairwise(edges):
            parser.feed(data[start:end])
            results.extend(iter(parser.next_frame, None))
    except ProtocolError as error:
        results.append(str(error))
    return results


@repeatable(300)
@given(st.lists(frames, max_size=4), st.sampled_from([b"", b"\n", b"\r\n\n"]), cuts)
def test_frames_survive_encoding_however_the_bytes_are_split(sent, heart_beats, cuts):
    for each in sent:
        if b"\0" in each.body:
            each.headers["content-length"] = str(len(each.body))
    data = heart_beats.join(encode_frame(each.command, each.headers, "1.2", each.body) for each in sent)

    assert parse(data, cuts, limit=1000) == sent
    assert parse(data, range(len(data)), limit=1000) == sent


@repeatable(1500)
@given(
    st.lists(fragments | st.binary(max_size=4), max_size=15).map(b"".join), cuts, st.sampled_from(VERSIONS)
)
def test_any_bytes_give_the_same_frames_and_error_however_they_are_split(data, cuts, version):
    whole = parse(data, version=version)

    assert parse(data, cuts, version) == whole
    assert parse(data, range(len(data)), version) == whole


@pytest.mark.parametrize(
    ("version", "line", "headers"),
    [
        ("1.2", rb"a\cb:c\n\r\\", {"a:b": "c\n\r\\"}),
        ("1.2", b"a: b:c ", {"a": " b:c "}),
        ("1.2", b"a:first\r\na:second\r", {"a": "first"}),
        ("1.0", rb"a: C:\new", {"a": r"C:\new"}),
    ],
)
def test_headers_are_read_as_their_version_says(version, line, headers):
    assert parse(b"SEND\n%b\n\n\0" % line, version=version) == [Frame("SEND", headers)]


@pytest.mark.parametrize("head", [b"SEND\n\n", b"SEND\ncontent-length:%d\n\n"])
def test_the_size_limit_is_exact(head):
    def frame_of(size):
        length = size - len(head.replace(b"%d", b"000"))
        return head.replace(b"%d", b"%d" % length) + b"x" * length + b"\0"

    assert isinstance(parse(frame_of(LIMIT))[0], Frame)
    assert parse(frame_of(LIMIT + 1)) == [f"the frame is over maxFrameSize, {LIMIT} bytes"]


def test_endless_headers_are_refused_before_they_end():
    assert "headers are over the limit" in parse(b"SEND\n" + b"a" * MAX_HEAD_BYTES, limit=10**6)[0]
