"""numba's compiler, less the work that lean kernels do not need. It takes about half as long.

numba optimises a function three times over, and again in each of its callers, to be rid of reference counts. Lean
kernels have none. Each is optimised once, together with all that it calls.
"""

import gc
import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler, typed_passes, types, untyped_passes

# For `with`, closures, literals, dead branches, array expressions, the freeing of variables and numba's own reports.
_UNUSED_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.DeadBranchPrune,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.DumpParforDiagnostics,
    typed_passes.NativeLowering,  # replaced
)


class _LeanLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        # Or a call might reach another kernel's copy, which rounds differently, depending on what was compiled when.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _InnerLibrary(_LeanLibrary):
    """It becomes machine code only as a part of its callers."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Typing:
    """A typing context that remembers. Kernels apply the same few operators to the same few types again and again."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, types.Dispatcher):
            return self._context.resolve_function_type(function, args, keywords)
        return _signature(self._context, function, tuple(args))


@cache
def _signature(context: Any, function: Any, args: tuple[Any, ...]) -> Any:
    return context.resolve_function_type(function, args, {})


def _skip_blas_probe() -> None:
    """numba imports scipy.linalg only to choose how `np.correlate` sums, which costs 0.2 s and 25 MB."""
    probe = "scipy.linalg.cython_blas"
    if probe not in sys.modules:
        sys.modules[probe] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[probe]


class KernelCompiler(compiler.CompilerBase):
    """For numba's `pipeline_class`."""

    def __init__(self, *args: Any) -> None:
        from forehear.jit import lowering  # only now, so that a start from the cache does not pay for it

        self._lowering = lowering
        _skip_blas_probe()
        super().__init__(*args)

    def define_pipelines(self) -> list[Any]:
        state = self.state
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        if not state.flags.nrt:
            library = _InnerLibrary if state.flags.no_cpython_wrapper else _LeanLibrary
            state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
            state.typingctx = _Typing(state.typingctx)
            pipeline.add_pass_after(self._lowering.DirectMinMax, untyped_passes.IRProcessing)
            pipeline.add_pass_after(self._lowering.LeanLowering, typed_passes.NativeLowering)
            pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in _UNUSED_PASSES]
            pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """Garbage is looked for once a kernel, and only among the young: more often costs a tenth of the time."""
        collecting = gc.isenabled()
        gc.collect(1)
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
