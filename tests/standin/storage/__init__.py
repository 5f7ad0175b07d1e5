"""The object stores behind stages."""
