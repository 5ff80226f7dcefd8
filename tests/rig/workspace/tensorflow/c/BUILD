cc_binary(
    name = "libtensorflow_cc.so.2",
    srcs = ["c_api.cc"],
    linkshared = True,
    visibility = ["//visibility:public"],
)
