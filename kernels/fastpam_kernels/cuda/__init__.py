"""CuPy twins of the kernels. Each works on the current device and stream; all but ``sources`` import CuPy."""
