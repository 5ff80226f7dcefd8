filegroup(
    name = "published",
    srcs = glob(
        ["published.whl"],
        allow_empty = True,
    ),
    visibility = ["//visibility:public"],
)
