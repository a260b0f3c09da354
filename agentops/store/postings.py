"""A compact map from text keys to numbered records: a hash table whose buckets are plain bytes.

A posting is ten bytes: the low bits of its key's hash, its record's age, and its record's number. The high bits of the
hash choose the bucket. Keys themselves are not kept, so a look-up can also return the records of other keys.
"""

import bisect
import collections
import heapq
import itertools
import operator
import struct
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

# Big-endian, so that sorting the bytes puts the postings of a key together, newest first.
_POSTING = struct.Struct(">HII")
_AGE_AND_NUMBER = struct.Struct(">2xII")
_WHOLE = struct.Struct(f"{_POSTING.size}s")
_LOW_BITS = 0xFFFF
_BUCKET_SHIFT = 18
_HIGHEST_CLOCK = 2**32 - 1


class Postings:
    """Its buckets are not yet `in_order`."""

    def __init__(self) -> None:
        self.buckets: dict[int, bytearray] = collections.defaultdict(bytearray)

    def add(self, keys: Iterable[str], clock: int, number: int) -> None:
        buckets, pack, age = self.buckets, _POSTING.pack, max(_HIGHEST_CLOCK - clock, 0)
        # This is `_hash` without a Python call for each key. Only a look-up can hold text that is not Unicode.
        for hashed in map(crc32, map(str.encode, keys)):
            buckets[hashed >> _BUCKET_SHIFT] += pack(hashed & _LOW_BITS, age, number)


def in_order(bucket: bytes | bytearray) -> bytes:
    return b"".join(sorted(itertools.chain.from_iterable(_WHOLE.iter_unpack(bucket))))


def bucket_of(key: str) -> int:
    return _hash(key) >> _BUCKET_SHIFT


def find(bucket: bytes, key: str) -> bytes:
    """The postings that may be this key's, from a bucket that is in order."""
    wanted, starts = (_hash(key) & _LOW_BITS).to_bytes(2), range(0, len(bucket), _POSTING.size)

    def low_bits(start: int) -> bytes:
        return bucket[start : start + 2]

    first = bisect.bisect_left(starts, wanted, key=low_bits)
    end = bisect.bisect_right(starts, wanted, first, key=low_bits)
    return bucket[first * _POSTING.size : end * _POSTING.size]


def newest_first(found: Sequence[bytes], at_least: int) -> Iterator[list[int]]:
    """The record numbers in batches. Those with one clock come together, since only their contents can order them."""
    # Most keys have one posting or none, and merging would be most of what a look-up costs.
    if len(found) == 1 and len(found[0]) <= _POSTING.size:
        for _, number in _AGE_AND_NUMBER.iter_unpack(found[0]):
            yield [number]
        return
    batch: list[int] = []
    merged = heapq.merge(*map(_AGE_AND_NUMBER.iter_unpack, found))
    for _, of_one_age in itertools.groupby(merged, operator.itemgetter(0)):
        if len(batch) >= at_least:
            yield batch
            batch = []
        batch += [number for _, number in of_one_age]
    if batch:
        yield batch


def _hash(key: str) -> int:
    return crc32(key.encode(errors="replace"))
