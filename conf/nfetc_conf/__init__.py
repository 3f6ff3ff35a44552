"""Packaged data: training recipes and the starter bundle."""

from pathlib import Path

RECIPES = Path(__file__).parent / "recipes"
STARTER = Path(__file__).parent / "starter"
