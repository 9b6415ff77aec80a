import pytest

from sandbox import text


@pytest.mark.parametrize(
    ("data", "encoding", "has_bom"),
    [
        (b"caf\xc3\xa9\r\n", "utf-8", False),
        (b"\xef\xbb\xbfcaf\xc3\xa9\r\n", "utf-8", True),
        ("\ufeffcafé\r\n".encode("utf-16le"), "utf-16le", True),
        ("\ufeffcafé\r\n".encode("utf-16be"), "utf-16be", True),
    ],
)
def test_a_file_is_written_back_as_it_was_encoded(data, encoding, has_bom):
    decoded = text.decode(data)
    assert decoded == text.Text("café\r\n", encoding, has_bom)
    assert decoded.encode(decoded.content) == data
    assert not decoded.is_binary


def test_a_latin_1_byte_is_replaced_or_kept_as_the_caller_asks():
    assert text.decode(b"caf\xe9").content == "caf\ufffd"
    kept = text.decode(b"caf\xe9", "surrogateescape")
    assert kept.encode(kept.content + "!") == b"caf\xe9!"
    with pytest.raises(UnicodeDecodeError):
        text.decode(b"caf\xe9", "strict")


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be", "utf-32", "utf-32be"])
def test_other_wide_encodings_count_as_binary(encoding):
    assert text.decode("name = 1\n".encode(encoding)).is_binary
