"""The table of ops: one module for each family, imported only when its checks run."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfconform_checks.ops.entries import Op

FAMILIES = tuple(module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_")


def ops_of(family: str) -> "list[Op]":
    ops: list[Op] = importlib.import_module(f"{__name__}.{family}").table.ops
    return ops
