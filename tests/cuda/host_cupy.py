"""The part of CuPy that fastpam uses, on the host. Kernels are built from their own source with g++.

It is strict where a card is unforgiving: its arrays are not NumPy's, new memory holds NaN, a write beyond an array is
caught, and a copy from pinned memory happens only once something waits for it.
"""

import ctypes
import hashlib
import re
import subprocess
import threading
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.fft
from numpy.lib.mixins import NDArrayOperatorsMixin

build_folder = None  # set by the fixture
usage = SimpleNamespace(bytes=0, peak=0, limit=np.inf, launches=[], downloaded=0, uploaded=[])
_HEADER, _GUARD = Path(__file__).with_name("host_cuda.h"), 512
_state, _lock, _pinned = threading.local(), threading.RLock(), weakref.WeakValueDictionary()


class OutOfMemoryError(MemoryError):
    pass


class CompileException(Exception):
    pass


class Device:
    def __init__(self, number=0):
        self.id = number

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


class Stream:
    def __init__(self, non_blocking=False):
        self.ptr, self._copies, self._copied = id(self), [], 0

    def __enter__(self):
        _state.streams = [*getattr(_state, "streams", []), self]

    def __exit__(self, *_):
        _state.streams.pop()

    def record(self):
        count = self._copied + len(self._copies)
        return SimpleNamespace(synchronize=lambda: self.synchronize(count))

    def synchronize(self, count=np.inf):
        with _lock:
            while self._copies and self._copied < count:
                np.copyto(*self._copies.pop(0))
                self._copied += 1


_NULL = Stream()


def get_current_stream():
    return [_NULL, *getattr(_state, "streams", [])][-1]


class ndarray(NDArrayOperatorsMixin):
    device = Device()

    def __init__(self, shape, dtype, memptr=None):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if memptr:
            assert size <= memptr.size
            self._memory, self._owner = None, memptr.owner
            content = np.frombuffer((ctypes.c_uint8 * size).from_address(memptr.ptr), np.uint8)
        else:
            if usage.bytes + size > usage.limit:
                raise OutOfMemoryError
            self._memory = np.full(size + 2 * _GUARD, 255, np.uint8)
            content = self._memory[_GUARD:-_GUARD]
            _count(size)
            weakref.finalize(self._memory, _count, -size)
        self._values = content.view(dtype).reshape(shape)

    def _viewed(self, values):
        view = object.__new__(ndarray)
        vars(view).update(vars(self), _values=values)
        return view

    def __getattr__(self, name):
        if name in ("shape", "dtype", "ndim", "size", "strides"):
            return getattr(self._values, name)
        raise AttributeError(name)

    @property
    def flags(self):
        return SimpleNamespace(c_contiguous=self._values.flags.c_contiguous)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __dlpack_device__(self):
        return 2, 0

    def __len__(self):
        return len(self._values)

    def __getitem__(self, key):
        assert not any(isinstance(part, np.ndarray) for part in (key if isinstance(key, tuple) else [key]))
        return self._viewed(self._values[key])

    def __setitem__(self, key, other):
        self._values[key] = other._values

    def __array_ufunc__(self, ufunc, method, *inputs, out=()):
        result = getattr(ufunc, method)(*map(_values, inputs), out=tuple(map(_values, out)) or None)
        return out[0] if out else _new(result)

    def __array_function__(self, function, types, arguments, options):
        assert function in (np.zeros_like, np.quantile, np.median, np.clip), "does CuPy have it, with these arguments?"
        return _new(function(*map(_values, arguments), **options))

    def __float__(self):
        return float(self._values)

    @property
    def T(self):
        return self._viewed(self._values.T)

    def max(self, axis=None):
        return _new(self._values.max(axis))

    def repeat(self, count, axis):
        return _new(self._values.repeat(count, axis))

    def astype(self, dtype):
        return _new(self._values.astype(dtype))

    def view(self, dtype):
        return self._viewed(self._values.view(dtype))

    def reshape(self, *shape):
        return self._viewed(self._values.reshape(*shape))

    def get(self, out=None):
        usage.downloaded += self._values.nbytes
        out = np.empty(self.shape, self.dtype) if out is None else out
        np.copyto(out, self._values, casting="no")
        return out

    def set(self, source, stream):
        assert (source.shape, source.dtype) == (self.shape, self.dtype) and self.flags.c_contiguous
        assert _attributes(source.ctypes.data).type == 1, "only a copy from pinned memory overlaps other work"
        with _lock:
            usage.uploaded.append(source)
            stream._copies.append((self._values, source))

    def _is_guarded(self):
        return self._memory is None or self._memory[:_GUARD].min() == self._memory[-_GUARD:].min() == 255


def _count(size):
    with _lock:
        usage.bytes += size
        usage.peak = max(usage.peak, usage.bytes)


def _values(operand):
    assert not isinstance(operand, np.ndarray), "CuPy does not mix its arrays with NumPy's"
    return operand._values if isinstance(operand, ndarray) else operand


def _new(values):
    array = ndarray(values.shape, values.dtype)
    array._values[...] = values
    return array


def empty(shape, dtype):
    return ndarray(shape, dtype)


def zeros(shape, dtype):
    return _new(np.zeros(shape, dtype))


def asarray(values):
    return values if isinstance(values, ndarray) else _new(np.asarray(values))


def ascontiguousarray(array, dtype):
    return array if array.flags.c_contiguous and array.dtype == dtype else array.astype(dtype)


def nan_to_num(array, copy, **options):
    np.nan_to_num(array._values, copy=copy, **options)


def cumsum(array):
    return _new(array._values.cumsum())


def empty_pinned(shape, dtype):
    pinned = np.empty(shape, dtype)
    with _lock:
        _pinned[pinned.ctypes.data] = pinned
    return pinned


def _attributes(address):
    with _lock:
        return SimpleNamespace(type=int(any(0 <= address - start < own.nbytes for start, own in _pinned.items())))


class RawModule:
    def __init__(self, code, options):
        kernels = re.findall(r"^KERNEL (\w+)\(.*?\{\n(.*?)^\}", code, re.MULTILINE | re.DOTALL)
        launchers = [f"LAUNCHER({name}, {int('__syncthreads' in body)})" for name, body in kernels]
        text = "\n".join([_HEADER.read_text(), code, *launchers])
        path = build_folder / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.so"
        with _lock:
            if not path.exists():
                flags = ["-O1", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-xc++", "-"]
                subprocess.run(["g++", *options, *flags, "-o", path], input=text.encode(), check=True)
        self._library = ctypes.CDLL(str(path))

    def get_function(self, name):
        def launch(grid, block, arguments):
            assert 0 < grid[0] < 2**31 and 0 < block[0] <= 1024
            arrays = [value for value in arguments if isinstance(value, ndarray)]
            held = [np.array(_scalar(value)) for value in arguments]
            addresses = (ctypes.c_void_p * len(held))(*(value.ctypes.data for value in held))
            with _lock:
                usage.launches.append(name)
                stuck = getattr(self._library, f"launch_{name}")(addresses, grid[0], block[0])
            assert not stuck, f"only some threads of a block of {name} reached a barrier"
            assert all(array._is_guarded() for array in arrays), f"{name} wrote beyond an array"

        return launch


def _scalar(value):
    if isinstance(value, np.generic):
        return value
    return np.uint64(0 if value is None else value.data.ptr)


fft = SimpleNamespace(rfft=lambda frames: _new(scipy.fft.rfft(frames._values)))
cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=get_current_stream,
    UnownedMemory=lambda ptr, size, owner, device_id: SimpleNamespace(ptr=ptr, size=size, owner=owner),
    MemoryPointer=lambda memory, offset: memory,
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    compiler=SimpleNamespace(CompileException=CompileException),
    runtime=SimpleNamespace(
        driverGetVersion=lambda: 13_000,
        runtimeGetVersion=lambda: 13_000,
        getDeviceCount=lambda: 1,
        getDevice=lambda: 0,
        getDeviceProperties=lambda number: {"name": b"the host"},
        pointerGetAttributes=_attributes,
        memoryTypeHost=1,
    ),
)
__version__ = "0"
