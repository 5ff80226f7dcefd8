"""The wheel installs, imports and works from Python."""
