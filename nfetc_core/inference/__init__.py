"""Typing: raw text in, Arrow out."""
