description: Windows x86-64, CPU only
platform: windows-x86_64
dockerfile: ../dockerfiles/windows/Dockerfile
configs: [win_clang, avx_win]
wheel_name: tensorflow_cpu
size_limit_mb: 450
# Without these, MSYS2 rewrites a label such as //tensorflow as if it were a path.
environment:
  MSYS_NO_PATHCONV: "1"
  MSYS2_ARG_CONV_EXCL: "*"
