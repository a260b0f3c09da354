"""Ids and times as the projections store them, in half the room of their text or less."""

from typing import Any, overload


def pack_hex(text: str | None) -> bytes | str | None:
    """Hex digits as bytes. Any other value stays as it is, so that nothing is lost."""
    try:
        packed = bytes.fromhex(text) if text else None
    except ValueError:
        return text
    return packed if packed and packed.hex() == text else text


@overload
def unpack_hex(packed: bytes | str) -> str: ...


@overload
def unpack_hex(packed: None) -> None: ...


def unpack_hex(packed: Any) -> Any:
    return packed.hex() if isinstance(packed, bytes) else packed


def pack_time(stamp: str) -> int:
    """The digits of an event's time, which sort as the time does."""
    return int(stamp[:-1].replace("-", "").replace("T", "").replace(":", ""))


def unpack_time(packed: int) -> str:
    digits = f"{packed:014}"
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}T{digits[8:10]}:{digits[10:12]}:{digits[12:]}Z"


def id_number(event_id: str) -> int:
    """The first 60 bits of an id. They tell events apart for a ranking, where a clash would do no harm."""
    return int(event_id[:15], 16)
