"""The TensorFlow C API through cffi: generated declarations, and a thin layer that owns lifetimes."""

from tfconform.binding import protos
from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api, CData, Code, MissingFunctionError, StatusError, load, text
from tfconform.binding.dtypes import DType
from tfconform.binding.eager import Context, EagerOp, Handle
from tfconform.binding.graph import Function, Graph, Operation, Output
from tfconform.binding.objects import Buffer, Owned, Status, fetch_message, sized
from tfconform.binding.session import Session
from tfconform.binding.tensor import Array, Tensor

__all__ = [
    "Api",
    "Array",
    "Buffer",
    "CData",
    "Code",
    "Context",
    "DType",
    "EagerOp",
    "Function",
    "Graph",
    "Handle",
    "MissingFunctionError",
    "Operation",
    "Output",
    "Owned",
    "Session",
    "Status",
    "StatusError",
    "Tensor",
    "fetch_message",
    "ffi",
    "load",
    "protos",
    "sized",
    "text",
]
