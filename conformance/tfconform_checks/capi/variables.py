"""Eager float32 variables, on any device."""

import itertools
from typing import Any

import numpy as np

from tfconform.binding import Context, Handle

_numbers = itertools.count()


def new_variable(eager: Context, value: Any = None, device: str = "", name: str = "") -> Handle:
    """With no value it stays as it is: uninitialised, or the existing variable of that name."""
    name = name or f"variable{next(_numbers)}"
    variable = eager.run("VarHandleOp", device=device, dtype=np.float32, shape=None, shared_name=name)
    if value is not None:
        eager.execute("AssignVariableOp", variable, eager.handle(value, np.float32), device=device)
    return variable


def read(variable: Handle, device: str = "") -> Handle:
    return variable.context.run("ReadVariableOp", variable, device=device, dtype=np.float32)
