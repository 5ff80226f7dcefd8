# The fault-planting library is compiled by its tests, and the declarations are read with cpp.
apt_install gcc libc6-dev
