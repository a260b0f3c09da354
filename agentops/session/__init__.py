"""Setting a clone up, and telling where it stands."""
