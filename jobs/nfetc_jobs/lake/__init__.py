"""The Delta tables, and every job that writes them."""

from nfetc_jobs.lake.tables import Lake

__all__ = ["Lake"]
