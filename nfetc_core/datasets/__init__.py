"""Readers of labelled data. The format is told from a file's first line."""

from nfetc_core.datasets.formats import data_files, read_examples

__all__ = ["data_files", "read_examples"]
