"""Fused cells of recurrent networks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case, int64
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table.unary import sigmoid
from tfconform_checks.ops.tolerances import NORMWISE

table = Table()
_STEPS, _BATCH, _INPUT, _CELL = 3, 2, 3, 5
_STATE = (_BATCH, _CELL)


def _small(d: Draw, *shapes: tuple[int, ...]) -> list[Array]:
    """Small enough that no gate saturates."""
    return [d.within(-0.7, 0.7, *shape) for shape in shapes]


def _lstm_inputs(d: Draw, *steps: int) -> list[Array]:
    weights = (_INPUT + _CELL, 4 * _CELL), (_CELL,), (_CELL,), (_CELL,), (4 * _CELL,)
    return [*map(int64, steps), *_small(d, (*steps, _BATCH, _INPUT), _STATE, _STATE, *weights)]


def _lstms(*steps: int, **extra: Any) -> Cases:
    choices: tuple[Attrs, ...] = ({}, {"use_peephole": True}, {"cell_clip": 0.25, **extra})
    return lambda d: [case(*_lstm_inputs(d, *steps), **attrs) for attrs in choices]


@table.reference("LSTMBlockCell", _lstms(forget_bias=0.5), NORMWISE)
def _lstm_cell(
    *inputs: Array,
    order: str = "icfo",
    forget_bias: float = 1,
    cell_clip: float = 3,
    use_peephole: bool = False,
) -> tuple[Array, ...]:
    x, state, h, weights, *peepholes, bias = inputs
    gates = dict(zip(order, np.split(np.hstack([x, h]) @ weights + bias, 4, 1), strict=True))
    to_input, to_forget, to_output = (peephole * use_peephole for peephole in peepholes)
    i, f = sigmoid(gates["i"] + state * to_input), sigmoid(gates["f"] + forget_bias + state * to_forget)
    state = np.tanh(gates["c"]) * i + state * f
    state = np.clip(state, -cell_clip, cell_clip) if cell_clip > 0 else state
    o = sigmoid(gates["o"] + state * to_output)
    return i, state, f, o, np.tanh(gates["c"]), np.tanh(state), np.tanh(state) * o


def _unrolled(**defaults: Any) -> Reference:
    def run(_: Array, xs: Array, state: Array, h: Array, *weights: Array, **attrs: Any) -> list[Array]:
        steps = []
        for x in xs:
            steps.append(_lstm_cell(x, state, h, *weights, **{**defaults, **attrs}))
            state, h = steps[-1][1], steps[-1][6]
        return list(np.stack(steps, 1))

    return run


table.add("BlockLSTM", _lstms(_STEPS, forget_bias=0.5), _unrolled(), NORMWISE)
table.add("BlockLSTMV2", _lstms(_STEPS), _unrolled(order="ifco", forget_bias=0, cell_clip=0), NORMWISE)
table.add(
    "LSTMBlockCellGrad", lambda d: [case(*_lstm_inputs(d), *_small(d, *[_STATE] * 8), use_peephole=True)]
)
table.add(
    "BlockLSTMGrad BlockLSTMGradV2",
    lambda d: [case(*_lstm_inputs(d, _STEPS), *_small(d, *[(_STEPS, *_STATE)] * 9), use_peephole=True)],
)


def _grus(d: Draw, *more: tuple[int, ...]) -> Iterator[Case]:
    weights = (_INPUT + _CELL, 2 * _CELL), (_INPUT + _CELL, _CELL), (2 * _CELL,), (_CELL,)
    yield case(*_small(d, (_BATCH, _INPUT), _STATE, *weights, *more))


@table.reference("GRUBlockCell", _grus, NORMWISE)
def _gru_cell(x: Array, h: Array, gates: Array, cell: Array, gate_bias: Array, cell_bias: Array) -> Any:
    reset, update = np.split(sigmoid(np.hstack([x, h]) @ gates + gate_bias), 2, 1)
    candidate = np.tanh(np.hstack([x, h * reset]) @ cell + cell_bias)
    return reset, update, candidate, update * h + (1 - update) * candidate


table.add("GRUBlockCellGrad", lambda d: _grus(d, *[_STATE] * 4))
