"""Loading JSON that may come from anyone: gzip, and the limits on memory."""

import gzip
import json
import tracemalloc

import pytest

from robustcmp import RobustcmpError
from robustcmp.support import files


def test_gzip_is_read_whatever_the_name(tmp_path):
    (tmp_path / "a.json").write_bytes(gzip.compress(b'{"a": [1]}'))
    assert files.load_json(tmp_path / "a.json") == {"a": [1]}


def test_gzip_that_is_cut_or_damaged_is_called_so(tmp_path):
    packed = gzip.compress(b'{"a": [1, 2, 3]}')
    damaged = packed[:12] + b"\xff\xff" + packed[14:]
    for content in [damaged, *(packed[:length] for length in range(2, len(packed)))]:
        (tmp_path / "a.json.gz").write_bytes(content)
        with pytest.raises(RobustcmpError, match="is in gzip, but cut short or damaged"):
            files.load_json(tmp_path / "a.json.gz")


def peak_of_refusal(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(RobustcmpError, match=cause):
            files.load_json(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 2 << 20)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * 100)
    assert peak_of_refusal(tmp_path / "a.json.gz", "unpacks to over the limit of 2 MiB") < 10 << 20


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("value", [b"{},", b"[[]],", b"1e0,", b'{"":0},'])
def test_a_dense_file_is_refused_before_it_is_parsed(tmp_path, value, pack):
    content = b"[" + value * (5_000_000 // len(value)) + b"0]"
    (tmp_path / "a.json").write_bytes(pack(content))
    assert peak_of_refusal(tmp_path / "a.json", "over the limit of values") < 3 * len(content)


def test_a_large_result_without_indentation_is_not_too_dense(tmp_path, examples):
    document = json.loads((examples / "ref/run.json").read_bytes())
    text = json.dumps(document, separators=(",", ":"))
    copies = 5_000_000 // len(text) + 1
    (tmp_path / "a.json").write_text(f"[{','.join([text] * copies)}]")
    assert len(files.load_json(tmp_path / "a.json")) == copies
