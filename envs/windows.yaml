description: Windows x86-64, CPU only
platform: windows-x86_64
dockerfile: ../dockerfiles/windows/Dockerfile
configs: [win_clang, avx_win]
wheel_name: tensorflow_cpu
size_limit_mb: 450
