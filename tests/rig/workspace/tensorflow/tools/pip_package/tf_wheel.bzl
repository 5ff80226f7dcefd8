"""Names its output, and refuses CUDA libraries, as TensorFlow's rule does."""

load("@local_config_cuda//cuda:flag.bzl", "FlagInfo")
load("@settings//:settings.bzl", "SETTINGS")

_SUFFIXES = {"nightly": ".dev" + SETTINGS["ML_WHEEL_BUILD_DATE"], "release": "", "snapshot": ".dev0+selfbuilt"}

def _tf_wheel(ctx):
    if ctx.attr._include_cuda_libs[FlagInfo].value:
        fail("A CUDA wheel needs --config=cuda_wheel.")
    python = "cp" + SETTINGS["HERMETIC_PYTHON_VERSION"].replace(".", "")
    version = "2.22.1" + _SUFFIXES[SETTINGS["ML_WHEEL_TYPE"]]
    name = "-".join([SETTINGS["WHEEL_NAME"], version, python, python, "linux_%s.whl" % SETTINGS["ARCH"]])
    if ctx.attr.as_folder:
        output = ctx.actions.declare_directory("old_wheel_house")
    else:
        output = ctx.actions.declare_file("wheel_house/" + name)
    path = "%s/%s" % (output.path, name) if ctx.attr.as_folder else output.path
    inputs = ctx.files.published + ctx.files.srcs
    ctx.actions.run_shell(
        command = 'python3 "$@"',
        arguments = [ctx.file._packer.path, path, json.encode(SETTINGS)] + [file.path for file in inputs],
        inputs = inputs + [ctx.file._packer],
        outputs = [output],
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

tf_wheel = rule(
    implementation = _tf_wheel,
    attrs = {
        "as_folder": attr.bool(),
        "published": attr.label(),
        "srcs": attr.label_list(),
        "_include_cuda_libs": attr.label(default = "@local_config_cuda//cuda:include_cuda_libs"),
        "_packer": attr.label(default = ":build_pip_package.py", allow_single_file = True),
    },
)
