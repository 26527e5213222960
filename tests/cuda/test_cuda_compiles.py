"""NVRTC, which is what CuPy compiles with, builds every kernel for an H100. It needs no card."""

import ctypes
import importlib.metadata

import pytest

from fastpam_kernels.cuda import sources

ELEMENTS = {"stft": ["short", "int", "float", "double"], "dtw": ["float", "double"]}
FILES = sorted(path.stem for path in sources.FOLDER.glob("*.cu"))


@pytest.fixture(scope="module")
def nvrtc():
    try:
        files = {file.name.partition(".so")[0]: file for file in importlib.metadata.files("nvidia-cuda-nvrtc")}
        return [ctypes.CDLL(str(files[name].locate())) for name in ("libnvrtc-builtins", "libnvrtc")][1]
    except (importlib.metadata.PackageNotFoundError, KeyError):
        pytest.skip("there is no CUDA compiler: on Linux, pip install nvidia-cuda-nvrtc")


def compiled(nvrtc, code):
    """The machine code, which is empty on failure, and the compiler's log."""
    program, options = ctypes.c_void_p(), (ctypes.c_char_p * 2)(b"--gpu-architecture=sm_90", b"--std=c++17")
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"kernels.cu", 0, None, None) == 0
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    results = []
    for part in ("CUBIN", "ProgramLog"):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        results.append(ctypes.create_string_buffer(size.value))
        getattr(nvrtc, f"nvrtcGet{part}")(program, results[-1])
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return results[0].raw, results[1].value.decode()


@pytest.mark.parametrize(("file", "element"), [(file, own) for file in FILES for own in ELEMENTS.get(file, ["float"])])
def test_cuda_source_compiles_for_sm_90_without_a_warning(nvrtc, file, element):
    cubin, log = compiled(nvrtc, sources.source(file, element))
    assert not log
    assert sources.signatures(file)
    assert all(f".text.{name}\0".encode() in cubin for name in sources.signatures(file))
