"""Reads what crawlers write, as one stream of records."""
