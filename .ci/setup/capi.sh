# Two more allocators, under which the leak checks must neither miss a leak nor invent one.

apt_install libjemalloc2 libtcmalloc-minimal4
