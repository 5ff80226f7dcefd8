"""Run the bats checks in `ci/checks` on a TensorFlow source tree."""
