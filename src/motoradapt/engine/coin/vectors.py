"""Random numbers and elementary functions in single precision, without branches or calls, so that loops vectorise.

A random number is a hash of a key and a position. The same draw therefore serves the same purpose at any parameters.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from motoradapt.engine.coin.compiling import inlined

Singles = np.typing.NDArray[np.float32]
Single = Any
"""A float32. NumPy's own types do not follow Numba's arithmetic."""
RandomKey = Any

ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)


def _reinterpret(typing_context: Any, value: Any) -> Any:
    other = types.int32 if value == types.float32 else types.float32

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(other))

    return other(value), generate


_same_bits: Callable[[Any], Any] = intrinsic(_reinterpret)


@inlined
def subkey(key: RandomKey, purpose: int) -> RandomKey:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    z = key + u64(purpose + 1) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


def _hash(typing_context: Any, low: Any, high: Any, position: Any) -> Any:
    """Wellons's `lowbias32`, keyed. Numba would widen its arithmetic to 64 bits, which halves the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = values[0].type
        x = builder.add(builder.mul(values[2], word(0x9E3779B9)), values[0])
        x = builder.add(builder.mul(builder.xor(x, builder.lshr(x, word(16))), word(0x7FEB352D)), values[1])
        x = builder.mul(builder.xor(x, builder.lshr(x, word(15))), word(0x846CA68B))
        return builder.sitofp(builder.lshr(x, word(9)), context.get_value_type(types.float32))

    return types.float32(types.uint32, types.uint32, types.uint32), generate


_hashed_23_bits: Callable[[Any, Any, Any], Any] = intrinsic(_hash)


@inlined
def uniform(key: RandomKey, position: int) -> Single:
    """Strictly between 0 and 1."""
    return (_hashed_23_bits(u32(key), u32(key >> u64(32)), u32(position)) + HALF) * f32(2.0**-23)


@inlined
def log(x: Single) -> Single:
    """By the series of artanh. It gives about -88 at 0."""
    exponent = i32(i32(_same_bits(x) - i32(0x3F3504F3)) >> i32(23))
    mantissa = _same_bits(i32(_same_bits(x) - i32(exponent << i32(23))))
    s = (mantissa - ONE) / (mantissa + ONE)
    z = s * s
    return f32(exponent) * f32(0.6931471805599453) + s * (TWO + z * (f32(2 / 3) + z * (f32(2 / 5) + z * f32(2 / 7))))


@inlined
def exp(x: Single) -> Single:
    """For x up to 80. It gives 0 below -60, since products of smaller numbers are slow."""
    y = (x if x > f32(-60) else f32(-60)) * f32(1.4426950408889634)
    whole = np.floor(y + HALF)
    r = (y - whole) * f32(0.6931471805599453)
    series = ONE + r * (ONE + r * (HALF + r * (f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))))))
    return series * _same_bits(i32(i32(i32(whole) + i32(127)) << i32(23))) if x > f32(-60) else ZERO


@inlined
def normals(key: RandomKey, position: int) -> tuple[Single, Single]:
    """Two independent ones, by Box and Muller, with the sine and cosine from those of half the angle."""
    radius = np.sqrt(-TWO * log(uniform(key, 2 * position)))
    h = (uniform(key, 2 * position + 1) - HALF) * f32(np.pi)
    z = h * h
    tail = f32(1 / 362880) - z * f32(1 / 39916800)
    sin = h * (ONE - z * (f32(1 / 6) - z * (f32(1 / 120) - z * (f32(1 / 5040) - z * tail))))
    tail = f32(1 / 40320) - z * f32(1 / 3628800)
    cos = ONE - z * (HALF - z * (f32(1 / 24) - z * (f32(1 / 720) - z * tail)))
    return radius * (cos * cos - sin * sin), radius * TWO * sin * cos
