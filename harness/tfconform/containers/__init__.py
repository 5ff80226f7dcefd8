"""The Docker engine: containers that are always removed, and images that are rebuilt only on change."""
