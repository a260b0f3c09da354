"""A compact map from text keys to numbered records: a hash table whose buckets are plain bytes.

Keys are not kept, only 30 bits of their hashes. So a look-up can also return records of other keys.
"""

import collections
import struct
from collections.abc import Iterable, Iterator
from zlib import crc32

# The lower bits of the key's hash, the record's clock, and its number. The upper bits choose the bucket.
_POSTING = struct.Struct(">HII")
_BUCKET_SHIFT = 18
_HIGHEST_CLOCK = 2**32 - 1

# A record's clock and its number.
Posting = tuple[int, int]


class Postings:
    def __init__(self) -> None:
        self.buckets: dict[int, bytearray] = collections.defaultdict(bytearray)

    def add(self, keys: Iterable[str], clock: int, number: int) -> None:
        buckets, pack, clock = self.buckets, _POSTING.pack, min(clock, _HIGHEST_CLOCK)
        for hashed in map(crc32, map(str.encode, keys)):
            buckets[hashed >> _BUCKET_SHIFT] += pack(hashed & 0xFFFF, clock, number)


def bucket_of(key: str) -> int:
    return _hash(key) >> _BUCKET_SHIFT


def find(bucket: bytes | bytearray, key: str) -> list[Posting]:
    """Those of the records that may have this key."""
    wanted = _hash(key) & 0xFFFF
    if wanted.to_bytes(2) not in bucket:
        return []
    return [(clock, number) for hashed, clock, number in _POSTING.iter_unpack(bucket) if hashed == wanted]


def newest_first(found: list[Posting], at_least: int) -> Iterator[list[Posting]]:
    """In batches. Records with the same clock come together, since only their contents can order them."""
    found = sorted(found, reverse=True)
    start = 0
    while start < len(found):
        end = start + at_least
        while end < len(found) and found[end][0] == found[end - 1][0]:
            end += 1
        yield found[start:end]
        start = end


def _hash(key: str) -> int:
    return crc32(key.encode(errors="replace"))
