"""Fourier transforms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import tensors
from tfconform_checks.ops.tolerances import FACTORED, NORMWISE

table = Table()
_COMPLEX = {DType.float32: DType.complex64, DType.float64: DType.complex128}

# By rank: powers of two, mixed radices and primes take different algorithms.
_LENGTHS: dict[int, tuple[tuple[int, ...], ...]] = {
    1: ((4,), (1,), (7,), (30,), (64,), (67,)),
    2: ((2, 4), (3, 5), (8, 19)),
    3: ((2, 2, 4), (3, 4, 5)),
}


def _real_signals(rank: int) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for lengths in _LENGTHS[rank]:
            yield case(d(2, *lengths), lengths, Tcomplex=_COMPLEX[d.dtype])
        yield case(d(*[7] * rank), (4,) * rank, Tcomplex=_COMPLEX[d.dtype]).at("cropped")

    return cases


def _half_spectra(rank: int) -> Cases:
    """Spectra of real signals: what the inverse makes of any other is not defined."""

    def cases(d: Draw) -> Iterator[Case]:
        for lengths in _LENGTHS[rank]:
            spectrum = np.fft.rfftn(d(2, *lengths), axes=range(-rank, 0))
            yield case(d.other(_COMPLEX[d.dtype]).of(spectrum), lengths, Treal=d.dtype)

    return cases


def _add_transforms(rank: int, suffix: str) -> None:
    axes = range(-rank, 0)
    signals = tensors(*_LENGTHS[rank], (3, *_LENGTHS[rank][-1]), (0, *_LENGTHS[rank][0]))
    table.add(f"FFT{suffix}", signals, lambda x: np.fft.fftn(x, axes=axes), FACTORED)
    table.add(f"IFFT{suffix}", signals, lambda x: np.fft.ifftn(x, axes=axes), FACTORED)
    table.add(f"RFFT{suffix}", _real_signals(rank), lambda x, n: np.fft.rfftn(x, n.tolist(), axes), FACTORED)
    table.add(
        f"IRFFT{suffix}", _half_spectra(rank), lambda x, n: np.fft.irfftn(x, n.tolist(), axes), FACTORED
    )


for rank, suffix in ((1, ""), (2, "2D"), (3, "3D")):
    _add_transforms(rank, suffix)


def _sounds(d: Draw) -> Iterator[Case]:
    yield case(d.within(-1, 1, 20, 2), window_size=8, stride=4)
    yield case(d.within(-1, 1, 23, 1), window_size=6, stride=5, magnitude_squared=True)


@table.reference("AudioSpectrogram", _sounds, NORMWISE)
def _spectrogram(sound: Array, window_size: int, stride: int, magnitude_squared: bool = False) -> Any:
    frames = np.lib.stride_tricks.sliding_window_view(sound.T, window_size, 1)[:, ::stride]
    spectrum = np.fft.rfft(frames * np.hanning(window_size + 1)[:-1], 1 << (window_size - 1).bit_length())
    return np.abs(spectrum) ** (2 if magnitude_squared else 1)


table.add(
    "Mfcc", lambda d: [case(d.within(0.1, 9, 1, 2, 257), 16000, dct_coefficient_count=n) for n in (13, 5)]
)
