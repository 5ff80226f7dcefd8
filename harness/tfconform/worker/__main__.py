"""`python -m tfconform.worker [LIBRARY...]`: the command that every runner starts."""

import ctypes
import gc
import sys
from contextlib import suppress

gc.set_threshold(50_000)  # imports and sweeps make many objects and few cycles

# A process holds one library of each name. A target's own libstdc++ or OpenSSL must therefore be loaded
# before any import brings in the system's older one.
for path in sys.argv[1:]:
    with suppress(OSError):  # loading the target will report it
        ctypes.CDLL(path)

from tfconform.worker.main import main  # noqa: E402

sys.exit(main())
