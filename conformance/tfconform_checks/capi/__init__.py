"""The behaviour of the C API."""
