"""Operations on rows of bytes, for kernels: with AVX-512 VNNI where there is one, and portable elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from recallnet._kernels.vector import (
    I32,
    LANES,
    Vector,
    address,
    aligned_zeros,
    broadcast,
    call,
    operation,
    pick_lanes,
)

GROUP = 12  # Rows that `byte_dots` handles in a call; their sums fill the processor's registers.
MAX_BYTES = 65_000  # The longest row whose dot product, 255 * 128 a byte, cannot overflow 32 bits.


def tiled(codes: Any, width: int) -> Any:
    """For Python callers: int8 rows, already padded to whole words, as an even number of the tiles of `byte_dots`."""
    tiles = aligned_zeros((-(-len(codes) // (2 * LANES)) * 2, -(-width // 4), LANES, 4), np.int8)
    rows = np.arange(len(codes))
    tiles.view(np.int32)[rows // LANES, :, rows % LANES, 0] = codes.view(np.int32)[:, : tiles.shape[1]]
    return tiles


def _has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2]


def _extent(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.extract_value(context.make_array(kind)(context, builder, array).shape, 1)


@contextmanager
def _rolled_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop that LLVM may not unroll, which would spill its sums out of the registers."""
    with cgutils.for_range(builder, count) as loop:
        yield loop
        latch = builder.block
    module = builder.module
    node = module.add_metadata([module.get_unique_name("loop")])
    node.operands = (node, module.add_metadata(["llvm.loop.unroll.disable"]))
    latch.terminator.set_metadata("llvm.loop", node)


def _add_four_products(context: Any, builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each lane the products of its four unsigned bytes with its four signed bytes."""
    if _has(context, "avx512vnni"):
        return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, unsigned, signed)
    shorts, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(I32, 2 * LANES)
    eight = ir.Constant(shorts, [8] * (2 * LANES))
    a, b = builder.bitcast(unsigned, shorts), builder.bitcast(signed, shorts)
    for x, y in (a, b), (builder.shl(a, eight), builder.shl(b, eight)):
        products = builder.mul(
            builder.sext(builder.lshr(x, eight), wide), builder.sext(builder.ashr(y, eight), wide)
        )
        pairs = builder.add(*(pick_lanes(builder, products, range(i, 2 * LANES, 2)) for i in (0, 1)))
        sums = builder.add(sums, pairs)
    return sums


@operation
def byte_dots(_: Any, rows: Any, first: Any, tiles: Any, chosen: Any, out: Any) -> Any:
    """`out[c, r, lane]` = uint8 `rows[first + r]` . a lane of int8 `tiles[chosen[c]]`, for GROUP rows.

    `tiles` has the shape (tiles, words, LANES, 4), and `chosen` is a tuple of one or two tiles.
    Up to three bytes past the last row are read.
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        at_once = GROUP if _has(context, "avx512bw") else 4 // len(chosen)
        vector, size = ir.VectorType(I32, LANES), values[1].type
        width, words = _extent(context, builder, rows, values[0]), _extent(context, builder, tiles, values[2])
        tile_size = builder.mul(words, size(4 * LANES))
        lanes = [
            address(context, builder, tiles, values[2], builder.mul(tile, tile_size), vector)
            for tile in cgutils.unpack_tuple(builder, values[3])
        ]
        for start in range(0, GROUP, at_once):
            sums, sources = {}, {}
            for r in range(start, start + at_once):
                sums[r] = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in lanes]
                offset = builder.mul(builder.add(values[1], size(r)), width)
                sources[r] = address(context, builder, rows, values[0], offset, I32)
            with _rolled_loop(builder, words) as loop:
                signed = [builder.load(builder.gep(tile, [loop.index]), align=1) for tile in lanes]
                for r, slots in sums.items():
                    word = broadcast(builder, builder.load(builder.gep(sources[r], [loop.index]), align=1))
                    for slot, other in zip(slots, signed, strict=True):
                        builder.store(
                            _add_four_products(context, builder, builder.load(slot), word, other), slot
                        )
            for r, slots in sums.items():
                for c, slot in enumerate(slots):
                    target = address(context, builder, out, values[4], size((c * GROUP + r) * LANES), vector)
                    builder.store(builder.load(slot), target, align=1)

    return types.void(rows, types.intp, tiles, chosen, out), build


def _lane_sums(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    """For each of `count` rows, a vector whose lanes add up to its dot product with the cue."""
    (rows, _, cues, _), vector, size = signature.args, ir.VectorType(I32, LANES), values[1].type
    width, padded = _extent(context, builder, rows, values[0]), _extent(context, builder, cues, values[2])
    signed = address(context, builder, cues, values[2], builder.mul(values[3], padded), vector)
    offsets = [builder.mul(builder.add(values[1], size(r)), width) for r in range(count)]
    sources = [address(context, builder, rows, values[0], offset, vector) for offset in offsets]
    slots = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in sources]
    with _rolled_loop(builder, builder.udiv(padded, size(4 * LANES))) as loop:
        cue = builder.load(builder.gep(signed, [loop.index]), align=1)
        for slot, source in zip(slots, sources, strict=True):
            row = builder.load(builder.gep(source, [loop.index]), align=1)
            builder.store(_add_four_products(context, builder, builder.load(slot), row, cue), slot)
    return [builder.load(slot) for slot in slots]


@operation
def row_dot(_: Any, rows: Any, row: Any, cues: Any, cue: Any) -> Any:
    """The dot product of uint8 `rows[row]` with int8 `cues[cue]`.

    `cues` is padded with zeros to a multiple of 4 * LANES, and the row is read that far.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call(
            builder,
            f"llvm.vector.reduce.add.v{LANES}i32",
            I32,
            *_lane_sums(context, builder, signature, values, 1),
        )

    return types.int32(rows, types.intp, cues, types.intp), build


@operation
def row_dots(_: Any, rows: Any, first: Any, cues: Any, cue: Any) -> Any:
    """As `row_dot` for LANES rows, one a lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = _lane_sums(context, builder, signature, values, LANES)
        even, odd = (ir.Constant(sums[0].type, list(range(i, 2 * LANES, 2))) for i in (0, 1))
        while len(sums) > 1:
            sums = [
                builder.add(builder.shuffle_vector(a, b, even), builder.shuffle_vector(a, b, odd))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        return sums[0]

    return Vector(types.int32)(rows, types.intp, cues, types.intp), build


@operation
def byte_squares(_: Any, rows: Any, offset: Any, out: Any, at: Any, middle: Any, add: Any, scale: Any) -> Any:
    """`((byte - middle)^2 + add) * scale >> 16`, in 16 bits, for 4 * LANES bytes."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        narrow, short, wide = (ir.VectorType(ir.IntType(n), 4 * LANES) for n in (8, 16, 32))
        middle, add, scale = (
            broadcast(builder, builder.trunc(v, short.element), 4 * LANES) for v in values[4:]
        )
        gap = builder.zext(
            builder.load(address(context, builder, rows, values[0], values[1], narrow), align=1), short
        )
        gap = builder.sub(gap, middle)
        square = builder.add(builder.mul(gap, gap), add)
        product = builder.mul(builder.zext(square, wide), builder.zext(scale, wide))
        result = builder.trunc(builder.lshr(product, ir.Constant(wide, [16] * (4 * LANES))), narrow)
        builder.store(result, address(context, builder, out, values[2], values[3], narrow), align=1)

    return types.void(rows, types.intp, out, types.intp, types.intp, types.intp, types.intp), build


@operation
def equal_bytes(_: Any, rows: Any, offset: Any, cues: Any, at: Any, masks: Any, mask: Any) -> Any:
    """How many of 4 * LANES bytes are equal, among those whose bit in `masks[mask]` is set."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, word = ir.VectorType(ir.IntType(8), 4 * LANES), ir.IntType(4 * LANES)
        a = builder.load(address(context, builder, rows, values[0], values[1], vector), align=1)
        b = builder.load(address(context, builder, cues, values[2], values[3], vector), align=1)
        counted = builder.load(address(context, builder, masks, values[4], values[5], word), align=1)
        return builder.ctpop(builder.and_(builder.bitcast(builder.icmp_unsigned("==", a, b), word), counted))

    return types.int64(rows, types.intp, cues, types.intp, masks, types.intp), build
