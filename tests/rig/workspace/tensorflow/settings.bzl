"""Hands the values of --repo_env to the wheel rule, as TensorFlow's repository rules do."""

_NAMES = [
    "HERMETIC_CUDA_COMPUTE_CAPABILITIES",
    "HERMETIC_CUDA_VERSION",
    "HERMETIC_PYTHON_VERSION",
    "ML_WHEEL_BUILD_DATE",
    "ML_WHEEL_TYPE",
    "WHEEL_NAME",
]

def _settings(ctx):
    values = {name: ctx.os.environ.get(name, "") for name in _NAMES}
    values["ARCH"] = "aarch64" if ctx.os.arch == "aarch64" else "x86_64"
    ctx.file("BUILD")
    ctx.file("settings.bzl", "SETTINGS = %r" % values)

settings = repository_rule(implementation = _settings, environ = _NAMES)
