"""The SimPy clock and the kernels that it drives."""
