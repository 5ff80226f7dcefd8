"""Random numbers, from fixed seeds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Cases, case, int64
from tfconform_checks.ops.entries import Properties, Table
from tfconform_checks.ops.tolerances import CANCELLING

table = Table(open_shapes="ComputeAccidentalHits", wrt=())
Evidence = Iterator[tuple[str, Any, Any]]

_SHAPE, _SEED = (61, 67), (7, 11)
_PHILOX = np.array([0x0123456789ABCDEF], np.uint64), np.array([0xFFFFFFFE, 5], np.uint64), 1
# A right generator is further off than this once in 10**11 tries.
_STANDARD_ERRORS = 7
_WORD = 0xFFFFFFFF


def philox(key: Array, counter: Array, count: int) -> Array:
    """The first 32-bit words of Philox-4x32-10 (Salmon et al., 2011)."""
    low, high = counter[0] + np.arange(-(-count // 4), dtype=np.uint64), np.full(-(-count // 4), counter[1])
    a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
    first, second = int(key[0]) & _WORD, int(key[0]) >> 32
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = right >> 32 ^ b ^ first, right & _WORD, left >> 32 ^ d ^ second, left & _WORD
        first, second = first + 0x9E3779B9 & _WORD, second + 0xBB67AE85 & _WORD
    return np.stack([a, b, c, d], 1).astype(np.uint32).ravel()[:count]


def _philox_integers(shape: Array, key: Array, counter: Array, _: Array, dtype: DType) -> Array:
    return philox(key, counter, shape.prod() * dtype.numpy.itemsize // 4).view(dtype.numpy).reshape(shape)


def _calls(*inputs: Any, **attrs: Any) -> Cases:
    """A function among the inputs is given the Draw."""
    return lambda d: [case(*(x(d) if callable(x) else x for x in inputs), dtype=d.dtype, **attrs)]


def _distribution(mean: float, variance: float, low: float = -np.inf, high: float = np.inf) -> Properties:
    def properties(outputs: list[Array], *_: Any, **__: Any) -> Evidence:
        x = outputs[0].ravel() * 1.0
        yield "the least value, if below the range,", min(x.min(), low), low
        yield "the greatest value, if above the range,", max(x.max(), high), high
        for name, values, expected in (("mean", x, mean), ("variance", (x - mean) ** 2, variance)):
            is_plausible = abs(values.mean() - expected) <= _STANDARD_ERRORS * values.std() / math.sqrt(
                x.size
            )
            yield f"the {name}", expected if is_plausible else values.mean(), expected

    return properties


def _is_a_permutation(outputs: list[Array], x: Array, *_: Any, **__: Any) -> Evidence:
    yield "the sorted result", np.sort(outputs[0]), np.sort(x)
    yield "whether the order changed", (outputs[0] != x).any(), True


def _constant(value: float) -> Any:
    return lambda d: d.of(value)


_UNIFORM, _NORMAL = _distribution(1 / 2, 1 / 12, 0, 1), _distribution(0, 1)
_TRUNCATED = _distribution(0, 1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / math.erf(math.sqrt(2)), -2, 2)
_DIGITS, _GAMMA, _POISSON = _distribution(4.5, 8.25, 0, 9), _distribution(2.5, 2.5, 0), _distribution(3, 3, 0)
_BOUNDS = tuple(map(_constant, (0, 1, -2, 2)))
_LOGITS, _CHOICES = np.log([[1, 2, 5]]), _distribution(1.5, 0.5, 0, 2)

table.add("StatelessRandomUniformFullIntV2", _calls((3, 67), *_PHILOX), _philox_integers, raw=True)


def _fractions(words: Array) -> Any:
    return words % 2**23 / 2**23


def _box_muller(words: Array) -> Any:
    radius, angle = np.sqrt(-2 * np.log(_fractions(words[::2]))), 2 * np.pi * _fractions(words[1::2])
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], 1).ravel()


def _from_attributes(count: int, seed: int, seed2: int) -> Array:
    return philox(np.array([seed], np.uint64), np.array([0, seed2], np.uint64), count)


def _from_a_seed(count: int, seed: Array) -> Array:
    """One block, under a fixed key, scrambles the seed into the key and counter."""
    key, counter = philox(np.array([0x02461E293EC8F720], np.uint64), seed.astype(np.uint64), 4).view(
        np.uint64
    )
    return _from_attributes(count, key, counter)


def _add_stream(name: str, cases: Cases, words: Any, convert: Any) -> None:
    """Programs rely on a seed to give the same numbers in every build. XLA has streams of its own."""
    table.add(
        name,
        lambda d: [each.at("stream") for each in cases(d) if d.dtype is DType.float32],
        lambda shape, *inputs, **attrs: convert(words(shape.item(), *inputs, **attrs)),
        CANCELLING,
        over="dtype",
    )


for stateful, stateless, convert in (
    ("RandomUniform", "StatelessRandomUniform", _fractions),
    ("RandomStandardNormal", "StatelessRandomNormal", _box_muller),
):
    _add_stream(stateful, _calls((70,), seed=3, seed2=4), _from_attributes, convert)
    _add_stream(stateless, _calls((70,), _SEED), _from_a_seed, convert)
    _add_stream(
        f"{stateless}V2",
        _calls((70,), *_PHILOX),
        lambda count, *state: philox(state[0], state[1], count),
        convert,
    )

for names, properties in (
    (("RandomUniform", "StatelessRandomUniform"), _UNIFORM),
    (("RandomStandardNormal", "StatelessRandomNormal"), _NORMAL),
    (("TruncatedNormal", "StatelessTruncatedNormal"), _TRUNCATED),
):
    table.add(names[0], _calls(_SHAPE, seed=1, seed2=2), properties=properties, over="dtype")
    table.add(names[1], _calls(_SHAPE, _SEED), properties=properties, over="dtype")
    table.add(f"{names[1]}V2", _calls(_SHAPE, *_PHILOX), properties=properties, over="dtype")

for name, cases, properties, over in (
    ("RandomUniformInt", lambda d: [case(_SHAPE, d.of(0), d.of(10), seed=1)], _DIGITS, "Tout"),
    ("StatelessRandomUniformInt", _calls(_SHAPE, _SEED, _constant(0), _constant(10)), _DIGITS, "dtype"),
    ("StatelessRandomUniformIntV2", _calls(_SHAPE, *_PHILOX, _constant(0), _constant(10)), _DIGITS, "dtype"),
    ("RandomGamma", lambda d: [case(_SHAPE, d.of(2.5), seed=1)], _GAMMA, "T"),
    ("StatelessRandomGammaV2", _calls(_SHAPE, _SEED, _constant(2.5)), _GAMMA, "dtype"),
    ("StatelessRandomGammaV3", _calls(_SHAPE, *_PHILOX, _constant(2.5)), _GAMMA, "dtype"),
    ("RandomPoissonV2", _calls(_SHAPE, 3.0, seed=1), _POISSON, "dtype"),
    ("StatelessRandomPoisson", _calls(_SHAPE, _SEED, 3.0), _POISSON, "dtype"),
    ("StatelessRandomBinomial", _calls(_SHAPE, _SEED, 8.0, 0.25), _distribution(2, 1.5, 0, 8), "dtype"),
    ("ParameterizedTruncatedNormal", _calls(_SHAPE, *_BOUNDS, seed=1), _TRUNCATED, "dtype"),
    ("StatelessParameterizedTruncatedNormal", _calls(_SHAPE, _SEED, *_BOUNDS), _TRUNCATED, "dtype"),
    ("Multinomial", lambda d: [case(d.of(_LOGITS), 4001, seed=1)], _CHOICES, "T"),
    ("StatelessMultinomial", lambda d: [case(d.of(_LOGITS), 4001, _SEED)], _CHOICES, "T"),
    ("SobolSample", _calls(2, 1024, 0), _UNIFORM, "dtype"),
    ("RandomShuffle", lambda d: [case(d(67), seed=1)], _is_a_permutation, "T"),
    ("StatelessShuffle", lambda d: [case(d(67), *_PHILOX)], _is_a_permutation, "T"),
):
    table.add(name, cases, properties=properties, over=over)

table.add("StatelessRandomUniformFullInt", _calls((2, 3), _SEED), over="dtype")
table.add("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", lambda d: [case(d.of(_SEED))])
table.add("RandomIndexShuffle", lambda d: [case(d.of((0, 3, 5)), (1, 2, 3), d.of(9))])


def _candidates(**attrs: Any) -> Cases:
    return lambda _: [
        case(int64(((0, 1), (2, 3), (1, 4))), num_true=2, num_sampled=5, unique=True, seed=1, **attrs)
    ]


table.add("AllCandidateSampler", _candidates())
table.add("FixedUnigramCandidateSampler", _candidates(range_max=6, unigrams=[1, 2, 3, 1, 2, 3]))
for kind in ("Uniform", "LogUniform", "LearnedUnigram", "ThreadUnsafeUnigram"):
    table.add(f"{kind}CandidateSampler", _candidates(range_max=9))
table.add("ComputeAccidentalHits", lambda _: [case(int64(((0, 1), (2, 3))), int64((1, 3, 5)), num_true=2)])
