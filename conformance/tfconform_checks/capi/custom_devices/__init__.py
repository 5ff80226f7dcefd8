"""Devices that a program adds to an eager context."""
