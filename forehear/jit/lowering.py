"""From a lean kernel's typed code to LLVM's, by shorter ways than numba's for the commonest operations.

The machine code is much the same. But there is less to write, parse and optimise on the way to it.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, compiler_machinery, ir, ir_utils, lowering, typed_passes, types
from numba.extending import intrinsic
from numba.np.arrayobj import load_item, store_item


def _choice(beats: Callable[[Any, Any], Any]) -> Any:
    """The second of two numbers if it beats the first. So a NaN is treated as Python treats it."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = context.get_function(beats, types.boolean(*signature.args))
        return builder.select(compare(builder, args[::-1]), args[1], args[0])

    def choose(context: Any, first: Any, second: Any) -> Any:
        kind = context.unify_types(first, second)
        return kind(kind, kind), lower

    return intrinsic(choose)


_CHOICES = {min: _choice(operator.lt), max: _choice(operator.gt)}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class DirectMinMax(compiler_machinery.FunctionPass):
    """numba compiles `min` and `max` as functions of their own, once for each pair of types."""

    _name = "forehear_direct_min_max"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                called = ir_utils.guard(ir_utils.get_definition, state.func_ir, call.func)
                if isinstance(called, ir.Global) and called.value in (min, max) and len(call.args) == 2:
                    called.value = _CHOICES[called.value]
        return True


class _Lower(lowering.Lower):
    def lower_binop(self, result: Any, expr: Any, op: Any) -> Any:
        if op not in (operator.pow, operator.ipow):  # only a power gains from an operand that is a constant
            expr.static_lhs = expr.static_rhs = ir.UNDEFINED
        return super().lower_binop(result, expr, op)

    def lower_getitem(self, result: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(result, expr, array, index, signature)
        kind = self.typeof(array.name)
        return self.context.cast(self.builder, load_item(self.context, self.builder, kind, address), kind.dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name)
        return store_item(self.context, self.builder, kind, self._cast_var(value, kind.dtype), address)

    def _address(self, array: Any, index: Any) -> Any:
        """Of one element of a contiguous array, or None for any other use of an index."""
        builder, kind, index_kind = self.builder, self.typeof(array.name), self.typeof(index.name)
        several = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if several else [index_kind]
        if not isinstance(kind, types.Array) or kind.layout != "C" or self.context.enable_boundscheck:
            return None
        if not 0 < len(kinds) == kind.ndim or not all(isinstance(each, types.Integer) for each in kinds):
            return None
        model, value, given = self.context.data_model_manager[kind], *map(self.loadvar, (array.name, index.name))
        shape, offset = model.get(builder, value, "shape"), None
        for axis, place in enumerate(cgutils.unpack_tuple(builder, given) if several else [given]):
            place, size = self.context.cast(builder, place, kinds[axis], types.intp), builder.extract_value(shape, axis)
            if kinds[axis].signed:
                place = builder.select(cgutils.is_neg_int(builder, place), builder.add(place, size), place)
            offset = builder.add(builder.mul(offset, size), place) if axis else place
        return builder.gep(model.get(builder, value, "data"), [offset])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(typed_passes.NativeLowering):
    """Takes the place of numba's own."""

    _name = "forehear_lean_lowering"
    lowering_class = _Lower
