load(":tf_wheel.bzl", "tf_wheel")

# Tests replace hook.sh to make the build wait, fail or use up its memory.
genrule(
    name = "hook",
    srcs = ["hook.sh"],
    outs = ["hook.txt"],
    cmd = "bash $< > $@",
)

tf_wheel(
    name = "wheel",
    srcs = [
        ":hook",
        "//tensorflow/c:libtensorflow_cc.so.2",
    ],
    published = "//:published",
)

# Up to 2.18, the rule's output is the folder and not the file.
tf_wheel(
    name = "wheel_folder",
    srcs = ["//tensorflow/c:libtensorflow_cc.so.2"],
    as_folder = True,
    published = "//:published",
)
