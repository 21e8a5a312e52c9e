"""Intrinsics, lens distortion and poses, as files state them."""
