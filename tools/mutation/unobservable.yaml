# Faults that no caller of the C API could notice, each with the reason. A fault that a check could catch
# does not belong here: strengthen the suite instead.
{}
