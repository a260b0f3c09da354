"""Work items and handoffs."""

TYPES = ()
