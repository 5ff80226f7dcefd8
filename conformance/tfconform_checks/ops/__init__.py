"""Op values, shapes and gradients against NumPy. docs/ops.md describes the method."""
