"""Arithmetic written once and compiled twice, by numba and by Triton.

The functions also run as they are, on numbers and arrays.
Words are 32 bits wide: the masks do nothing in Triton and keep wider integers in range elsewhere.
"""

import hashlib
import struct
from typing import Any

from numpy import float32


def mix(word: Any) -> Any:
    """A bijection of words in which every input bit flips half the output bits (MurmurHash3's)."""
    word = ((word ^ (word >> 16)) * 0x85EBCA6B) & 0xFFFFFFFF
    word = ((word ^ (word >> 13)) * 0xC2B2AE35) & 0xFFFFFFFF
    return word ^ (word >> 16)


def random_word(key0: Any, key1: Any, position: Any) -> Any:
    return mix(mix((key0 + position) & 0xFFFFFFFF) ^ key1)


def stream_key(seed: int, purpose: str) -> tuple[int, int]:
    """The two words that name a seed's stream for one purpose. No kernel needs this."""
    return struct.unpack_from("<2I", hashlib.sha256(f"{seed} {purpose}".encode()).digest())


def draw_key(key0: Any, key1: Any, draw: Any) -> tuple[Any, Any]:
    """The key of one numbered draw of a stream, such as a round's shuffle or a step's noise."""
    return random_word(key0, key1, 2 * draw), random_word(key0, key1, 2 * draw + 1)


def random_ticks(key0: Any, key1: Any, position: Any) -> Any:
    """A uniform integer below 2**24, which float32 holds exactly."""
    return random_word(key0, key1, position) >> 8


def scramble(key0: Any, key1: Any, index: Any, blocks: Any, bits: Any) -> Any:
    """A keyed bijection of range(blocks << bits): eight rounds of a Feistel network."""
    mask = (1 << bits) - 1
    block, offset = index >> bits, index & mask
    for _ in range(4):
        key0, key1 = mix(key0 ^ 0x9E3779B9), mix(key1 ^ 0x7F4A7C15)
        offset = (offset ^ mix(block ^ key0)) & mask
        block = block + (((mix(offset ^ key1) >> 16) * blocks) >> 16)
        # The remainder, by a sign bit, since numba's vectors have no comparisons.
        block = block - blocks * (((blocks - 1 - block) & 0xFFFFFFFF) >> 31)
    return (block << bits) | offset


def half_tanh(x: Any) -> tuple[Any, Any]:
    """p and q, where Lambert's continued fraction gives tanh(x / 2) = p / q."""
    s = x * x
    p = (((s + float32(1512)) * s + float32(277200)) * s + float32(8648640)) * x
    q = ((s * float32(56) + float32(25200)) * s + float32(1995840)) * s + float32(17297280)
    return p, q


def tanh_up_to_nine(x: Any) -> Any:
    """tanh to float32 accuracy for |x| <= 9, beyond which it is 1. Unlike libm's, it vectorises.

    Doubling the angle shrinks the error most where the fraction is weakest.
    """
    p, q = half_tanh(x)
    return (p + p) * q / (p * p + q * q)


SHARED = (mix, random_word, draw_key, random_ticks, scramble, half_tanh, tanh_up_to_nine)
