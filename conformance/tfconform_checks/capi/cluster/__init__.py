"""Servers, and contexts that use them."""
