"""The project's own tools, each run by the nox session of its name."""
