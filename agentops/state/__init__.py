"""Projections of the ledger and their queries. All of it is a cache: deleting it changes no answer."""
