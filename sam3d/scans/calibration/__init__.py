"""Intrinsics, lens distortion and poses, as files state them, and testing them against depth."""
