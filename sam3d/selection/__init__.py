"""Selecting an object by clicks, from the hierarchy of superpoints."""
