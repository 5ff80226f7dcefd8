"""Small packages with no fault, for tests to plant one in."""

import base64
import hashlib
from dataclasses import dataclass, field

from tests.support.binaries import elf, fatbin, macho, pe
from tests.support.packages import make_zip, tar_bytes

# Older than any recorded release line, so that three functions make a whole C API.
VERSION = "2.12.0"
CC, FRAMEWORK = "tensorflow/libtensorflow_cc.so.2", "tensorflow/libtensorflow_framework.so.2"
DLL = "tensorflow/python/_pywrap_tensorflow_common.dll"
DYLIB = "tensorflow/libtensorflow_cc.2.dylib"
BUILD_INFO = "tensorflow/python/platform/build_info.py"
INCLUDE = "tensorflow/include/"
C_API, STATUS = f"{INCLUDE}tensorflow/c/c_api.h", f"{INCLUDE}tensorflow/c/tf_status.h"
CUDA_CONFIG = f"{INCLUDE}third_party/gpus/cuda/cuda_config.h"
FUNCTIONS = ["TF_Version", "TF_NewGraph", "TF_NewStatus"]
CUDA_LIBRARIES = ["cublas", "cuda_cupti", "cuda_runtime", "cudnn", "cufft", "cusolver", "cusparse", "nccl"]
CUDA_RUNPATH = ":".join(f"$ORIGIN/../nvidia/{name}/lib" for name in CUDA_LIBRARIES)
HEADERS = {
    "tensorflow/c/c_api_macros.h": "#define TF_CAPI_EXPORT\n",
    "tensorflow/c/tf_status.h": """#include "tensorflow/c/c_api_macros.h"
typedef struct TSL_Status TF_Status;
TF_CAPI_EXPORT extern TF_Status* TF_NewStatus(void);
""",
    "tensorflow/c/c_api.h": """#include <stddef.h>
#include "tensorflow/c/tf_status.h"
#ifdef __APPLE__
#include "TargetConditionals.h"
#endif
typedef enum TF_DataType { TF_FLOAT = 1, TF_DOUBLE = 2 } TF_DataType;
typedef struct TF_Buffer { const void* data; size_t length; } TF_Buffer;
typedef struct TF_Graph TF_Graph;
TF_CAPI_EXPORT extern const char* TF_Version(void);
TF_CAPI_EXPORT extern TF_Graph* TF_NewGraph(void);
void TF_InitPlugin(void);
""",
}


@dataclass
class Package:
    name: str
    members: dict  # content, as text or bytes; None leaves the member out
    links: dict = field(default_factory=dict)

    def put(self, members):
        self.members.update(members)
        return self

    def edit(self, name, old, new):
        assert old in self.members[name]
        return self.put({name: self.members[name].replace(old, new)})

    def named(self, name):
        self.name = name
        return self

    @property
    def contents(self):
        present = {name: content for name, content in self.members.items() if content is not None}
        return {name: each.encode() if isinstance(each, str) else each for name, each in present.items()}

    def write(self, folder):
        (folder / self.name).write_bytes(tar_bytes({**self.contents, **self.links}))
        return folder / self.name


INFO = f"tensorflow-{VERSION}.dist-info/"
METADATA, WHEEL, RECORD, ENTRY_POINTS = (
    INFO + n for n in ("METADATA", "WHEEL", "RECORD", "entry_points.txt")
)


class Wheel(Package):
    def requiring(self, *lines):
        return self.put({METADATA: self.members[METADATA] + "".join(f"Requires-Dist: {n}\n" for n in lines)})

    def recorded(self):
        """Write RECORD now, so that later changes are not in it."""
        rows = [
            f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()[:-1]},{len(data)}\n"
            for name, data in self.contents.items()
        ]
        return self.put({RECORD: "".join(rows) + f"{RECORD},,\n"})

    def write(self, folder):
        return make_zip(folder / self.name, (self if RECORD in self.members else self.recorded()).contents)


def build_info(**values):
    return f"import collections\nbuild_info = collections.OrderedDict({list(values.items())})\n"


def cc(exports=(), **changes):
    needed = ["libtensorflow_framework.so.2", "libc.so.6", *changes.pop("needed", [])]
    usual = {"soname": "libtensorflow_cc.so.2", "runpath": "$ORIGIN", "returns": VERSION}
    return elf([*FUNCTIONS[:2], *exports], needed=needed, **usual | changes)


def framework(exports=(), **changes):
    usual = {"soname": "libtensorflow_framework.so.2", "imports": [("expf", "GLIBC_2.27", "libm.so.6")]}
    return elf([FUNCTIONS[2], *exports], **usual | changes)


def dylib(**changes):
    usual = {"soname": "@rpath/libtensorflow_cc.2.dylib", "needed": ["/usr/lib/libc++.1.dylib"]}
    return macho(FUNCTIONS, returns=VERSION, **usual | changes)


def dll(*needed):
    usual = ["KERNEL32.dll", "python311.dll", "MSVCP140.dll", "api-ms-win-crt-heap-l1-1-0.dll"]
    return pe(FUNCTIONS, needed=[*usual, *needed], returns=VERSION)


def gpu_sections(*images):
    # The last stands for a kernel that is written for one architecture.
    return {".nv_fatbin": fatbin(*images) * 3 + fatbin("sm_100")}


def wheel(platform, binaries):
    return Wheel(
        f"tensorflow-{VERSION}-cp311-cp311-{platform}.whl",
        {
            "tensorflow/__init__.py": "",
            "tensorflow/tool.py": "def main(): pass\n",
            BUILD_INFO: build_info(is_cuda_build=False, msvcp_dll_names="msvcp140.dll"),
            **binaries,
            **{INCLUDE + name: text for name, text in HEADERS.items()},
            METADATA: f"Metadata-Version: 2.1\nName: tensorflow\nVersion: {VERSION}\nRequires-Python: >=3.9\n"
            "Provides-Extra: and-cuda\nRequires-Dist: tb-nightly>=2,<3\n",
            WHEEL: f"Wheel-Version: 1.0\nTag: cp311-cp311-{platform}\n",
            ENTRY_POINTS: "[console_scripts]\ntool = tensorflow.tool:main\nboard = tensorboard.main:run\n",
        },
    )


def linux(platform="manylinux_2_27_x86_64"):
    return wheel(platform, {CC: cc(), FRAMEWORK: framework()})


def windows():
    module = pe(["PyInit_module"], needed=["_PYWRAP_tensorflow_common.dll"])
    return wheel("win_amd64", {DLL: dll(), "tensorflow/lite/module.pyd": module})


def macos(platform="macosx_12_0_arm64"):
    module = macho(["PyInit__pywrap_module"], needed=["@rpath/libtensorflow_cc.2.dylib"])
    return wheel(platform, {DYLIB: dylib(), "tensorflow/python/_pywrap_module.so": module})


def cuda():
    extra = [f'nvidia-{name}-cu12>=9.1,<13; extra == "and-cuda"' for name in [*CUDA_LIBRARIES, "cuda_nvcc"]]
    claims = {"cuda_version": "12.5", "cuda_compute_capabilities": ["sm_80", "compute_90"]}
    return (
        linux()
        .requiring(*extra)
        .put(
            {
                CC: cc(sections=gpu_sections("sm_80", "sm_90", "compute_90")),
                FRAMEWORK: framework(runpath=CUDA_RUNPATH),
                BUILD_INFO: build_info(is_cuda_build=True, **claims),
                CUDA_CONFIG: '#define TF_CUDA_VERSION "12.5.1"\n#define TF_CUDNN_VERSION "9"\n'
                "#define TF_CUDA_COMPUTE_CAPABILITIES 80, 90\n",
            }
        )
    )


def archive():
    return Package(
        f"libtensorflow-cpu-linux-x86_64-{VERSION}.tar.gz",
        {
            f"lib/libtensorflow.so.{VERSION}": cc(soname="libtensorflow.so.2"),
            f"lib/libtensorflow_framework.so.{VERSION}": framework(),
            **{f"include/{name}": text for name, text in HEADERS.items()},
        },
        {f"lib/{name}.so.2": f"{name}.so.{VERSION}" for name in ("libtensorflow", "libtensorflow_framework")},
    )
