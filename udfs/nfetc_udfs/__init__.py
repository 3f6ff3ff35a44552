"""Typing inside Spark, with nothing that Spark Connect lacks."""

from nfetc_core.errors import require_extra

require_extra("spark")

from nfetc_udfs.mentions import mentions_udf, type_mentions, type_spans  # noqa: E402

__all__ = ["mentions_udf", "type_mentions", "type_spans"]
