"""Loops that are written in Python, and compiled by LLVM for this processor's vector unit.

A function under `@Kernel` runs only once. Its arithmetic computes nothing, but writes instructions.
So Python's own `for` is unrolled, and `for i in code.loop(n)` becomes a loop in the machine code.
Compiling is quick enough to need no cache. Indices are not checked.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, TypeAlias

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from ctrun.metrics.arrays import Floats

LANES = 8
"""The numbers in a vector."""

_INDEX, _INT, _FLOAT = ir.IntType(64), ir.IntType(32), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_INT, LANES), ir.VectorType(_FLOAT, LANES)
_ELEMENTS = {"float32": _FLOAT, "int16": ir.IntType(16)}
_CACHE_LINE = 64
_llvm_lock = threading.Lock()

Operand: TypeAlias = "Value | float"
Index: TypeAlias = "Value | int"


@dataclass(frozen=True)
class Value:
    """A vector of floats or of integers, or one index."""

    builder: Any
    llvm: Any

    def __add__(self, other: Operand) -> "Value":
        return self._apply("fadd" if self._is_float else "add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self._apply("fsub" if self._is_float else "sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self._apply("fmul" if self._is_float else "mul", other)

    def __and__(self, mask: int) -> "Value":
        return self._apply("and_", mask)

    def __lshift__(self, places: int) -> "Value":
        return self._apply("shl", places)

    def __rshift__(self, places: int) -> "Value":
        return self._apply("ashr", places)

    def __neg__(self) -> "Value":
        return self * -1

    def __abs__(self) -> "Value":
        return (self.bits() & 0x7FFFFFFF).as_floats()

    def at_most(self, limit: float) -> "Value":
        return self._choose("<", limit)

    def at_least(self, limit: float) -> "Value":
        return self._choose(">", limit)

    def bits(self) -> "Value":
        return Value(self.builder, self.builder.bitcast(self.llvm, _INTS))

    def as_floats(self) -> "Value":
        """The floats that have these bits."""
        return Value(self.builder, self.builder.bitcast(self.llvm, _FLOATS))

    def to_floats(self) -> "Value":
        """The floats that equal these integers."""
        return Value(self.builder, self.builder.sitofp(self.llvm, _FLOATS))

    def like(self, other: Operand) -> "Value":
        """Turn a number into a constant of this value's type."""
        if isinstance(other, Value):
            return other
        number = float(other) if self._is_float else other
        return Value(self.builder, ir.Constant(self.llvm.type, number))

    @property
    def _is_float(self) -> bool:
        return bool(self.llvm.type == _FLOATS)

    def _apply(self, instruction: str, other: Operand) -> "Value":
        flags = {"flags": ["contract"]} if self._is_float else {}  # allows a fused multiply-add
        write = getattr(self.builder, instruction)
        return Value(self.builder, write(self.llvm, self.like(other).llvm, **flags))

    def _choose(self, comparison: str, limit: float) -> "Value":
        both = self.llvm, self.like(limit).llvm
        holds = self.builder.fcmp_ordered(comparison, *both)
        return Value(self.builder, self.builder.select(holds, *both))


@dataclass(frozen=True)
class Complex:
    real: Value
    imag: Value

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, factor: Operand) -> "Complex":
        return Complex(self.real * factor, self.imag * factor)

    def rotated(self, cos: Operand, sin: Operand) -> "Complex":
        return Complex(self.real * cos - self.imag * sin, self.real * sin + self.imag * cos)

    def power(self) -> Value:
        return self.real * self.real + self.imag * self.imag


@dataclass(frozen=True)
class Array:
    """An array in a kernel. `array[i, j]` is the vector along its last axis."""

    builder: Any
    pointer: Any
    shape: tuple[int, ...]

    def __getitem__(self, place: "Index | tuple[Index, ...]") -> Value:
        return Value(self.builder, self.builder.load(self._vector(place), align=4))

    def __setitem__(self, place: "Index | tuple[Index, ...]", vector: Operand) -> None:
        value = vector.llvm if isinstance(vector, Value) else ir.Constant(_FLOATS, float(vector))
        self.builder.store(value, self._vector(place), align=4)

    def complex(self, *place: Index) -> Complex:
        """Read from an array whose last two axes are [real or imaginary, lane]."""
        return Complex(self[*place, 0], self[*place, 1])

    def put(self, number: Complex, *place: Index) -> None:
        self[*place, 0], self[*place, 1] = number.real, number.imag

    def broadcast(self, *place: Index) -> Value:
        """One element, in every lane."""
        element = self.builder.load(self._address(place))
        first = self.builder.insert_element(_FLOATS(ir.Undefined), element, _INT(0))
        return Value(self.builder, self.builder.shuffle_vector(first, first, _INTS(None)))

    def gather(self, *place: Index, stride: int) -> Value:
        """One element and those that follow it at steps of `stride`, as floats."""
        first = self._address(place)
        vector = ir.VectorType(first.type.pointee, LANES)(ir.Undefined)
        for lane in range(LANES):
            element = self.builder.load(self.builder.gep(first, [_INDEX(lane * stride)]))
            vector = self.builder.insert_element(vector, element, _INT(lane))
        gathered = Value(self.builder, vector)
        return gathered if vector.type == _FLOATS else gathered.to_floats()

    def _vector(self, place: "Index | tuple[Index, ...]") -> Any:
        first = self._address((*place, 0) if isinstance(place, tuple) else (place, 0))
        return self.builder.bitcast(first, _FLOATS.as_pointer())

    def _address(self, place: Sequence[Index]) -> Any:
        assert len(place) == len(self.shape)
        pointer, fixed = self.pointer, 0
        for axis, index in enumerate(place):
            stride = prod(self.shape[axis + 1 :])
            if isinstance(index, Value):
                pointer = self.builder.gep(pointer, [(index * stride).llvm], inbounds=True)
            else:
                fixed += index * stride
        return self.builder.gep(pointer, [_INDEX(fixed)], inbounds=True)


class Code:
    """The body of a kernel."""

    def __init__(self, function: Any) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.tables: list[Floats] = []

    def loop(self, stop: int, start: Index = 0, step: int = 1) -> Iterator[Value]:
        builder, before = self.builder, self.builder.block
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        index = Value(builder, builder.phi(_INDEX))
        index.llvm.add_incoming(index.like(start).llvm, before)
        builder.cbranch(builder.icmp_signed("<", index.llvm, _INDEX(stop)), body, after)
        builder.position_at_end(body)
        yield index
        index.llvm.add_incoming((index + step).llvm, builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    def local(self, *shape: int) -> Array:
        """A small array of vectors. If all its indices are Python's, it stays in registers."""
        with self.builder.goto_entry_block():
            space = self.builder.alloca(ir.ArrayType(_FLOATS, prod(shape)))
            pointer = self.builder.bitcast(space, _FLOAT.as_pointer())
        return Array(self.builder, pointer, (*shape, LANES))

    def table(self, values: NDArray[np.floating[Any]]) -> Array:
        self.tables.append(table := np.ascontiguousarray(values, np.float32))
        pointer = self.builder.inttoptr(_INDEX(table.ctypes.data), _FLOAT.as_pointer())
        return Array(self.builder, pointer, table.shape)


class Kernel:
    """Decorates a function of a `Code` and of arrays."""

    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write
        self._compiled: dict[object, tuple[Callable[..., None], object]] = {}

    def bind(self, *arrays: NDArray[Any]) -> Callable[[], None]:
        """Return a call of the kernel on these arrays. Other threads can run during the call."""
        assert all(array.flags.c_contiguous for array in arrays)
        layout = tuple((array.dtype.name, array.shape) for array in arrays)
        with _llvm_lock:
            if layout not in self._compiled:
                self._compiled[layout] = self._compile(layout)
        pointers = (array.ctypes.data_as(ctypes.c_void_p) for array in arrays)
        return partial(self._compiled[layout][0], *pointers)

    def _compile(
        self, layout: Sequence[tuple[str, tuple[int, ...]]]
    ) -> tuple[Callable[..., None], object]:
        """Return the function, and what must live as long as it does."""
        pointers = [_ELEMENTS[element].as_pointer() for element, _ in layout]
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), pointers), "kernel")
        code, shapes = Code(function), (shape for _, shape in layout)
        self._write(code, *map(partial(Array, code.builder), function.args, shapes))
        code.builder.ret_void()
        engine = _machine_code(function.module)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(layout))
        return signature(engine.get_function_address("kernel")), (engine, code.tables)


def vectors(*shape: int) -> Floats:
    """An array of vectors of zeros, none of which lies across two cache lines."""
    size = 4 * LANES * prod(shape)
    space = np.zeros(size + _CACHE_LINE, np.uint8)
    return space[-space.ctypes.data % _CACHE_LINE :][:size].view(np.float32).reshape(*shape, LANES)


def _machine_code(source: Any) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    source.triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(source.triple).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True
    )
    source.data_layout = str(machine.target_data)
    module = llvm.parse_assembly(str(source))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # it moves local arrays to registers
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
