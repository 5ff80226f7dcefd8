"""A conformance and CI harness for TensorFlow C API builds and wheels."""
