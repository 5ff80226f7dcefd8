"""Make a libtensorflow archive from a Linux wheel."""

from tfconform.cpackage.archive import make_package

__all__ = ["make_package"]
