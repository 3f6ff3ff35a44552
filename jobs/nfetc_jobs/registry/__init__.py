"""Everything that touches MLflow's registry. Importing this package does not import MLflow."""

from nfetc_jobs.registry.register import register_bundle
from nfetc_jobs.registry.resolve import ResolvedModel, fetch_bundle, resolve_model
from nfetc_jobs.registry.store import MODEL_NAME, connect

__all__ = ["MODEL_NAME", "ResolvedModel", "connect", "fetch_bundle", "register_bundle", "resolve_model"]
