"""Loads the typing stack in as little time as a short command can."""

import gc
import importlib
import sys


class _Absent:
    """pyarrow and Numba each look once for a library that typing never uses, and spend half a second importing it."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("pandas", "scipy.linalg"):
            raise ModuleNotFoundError(name=name)


def import_typing_stack() -> None:
    """What it hides stays importable afterwards, for MLflow and transformers."""
    absent = _Absent()
    sys.meta_path.insert(0, absent)
    gc.disable()  # Imports make many objects and almost no garbage.
    try:
        importlib.import_module("nfetc_core.inference.typer")
        importlib.import_module("numba.np.arraymath")
    finally:
        sys.meta_path.remove(absent)
        gc.freeze()
        gc.enable()
