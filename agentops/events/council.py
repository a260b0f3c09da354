"""What councils advised."""

TYPES = ()
