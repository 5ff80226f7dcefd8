"""What the C API checks are measured against, and why some of it is out of their reach.

What they did reach is recorded from the calls of a run, never from here.
"""

from pathlib import Path

from tfconform.binding import Api, declarations
from tfconform.worker.checking import Record

_UNDECLARED = "No shipped header declares it."

UNCALLED_FUNCTIONS = {
    "TF_DeleteShapeAndTypeListArray": "It frees an array from C++ `new[]`, which no C function returns.",
    "TF_GraphImportGraphDefWithResultsNoSerialization": "Its buffer must hold a C++ GraphDef object.",
    "TFE_GetExecutedOpNames": "Only TFRT records op names, and no open-source build has it.",
}
UNCOVERED_BEHAVIOURS: dict[str, str] = {}


def upstream_behaviours() -> list[str]:
    lines = Path(__file__).with_name("upstream_behaviours.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def record_scope(api: Api, record: Record) -> None:
    """Put into the results what a report needs to show coverage by header, and each gap with its reason."""
    declared = declarations.functions(api.version)
    headers = {name: declared[name].header for name in sorted(api.exported & declared.keys())}
    reasons = dict.fromkeys(sorted(api.exported - declared.keys()), _UNDECLARED) | UNCALLED_FUNCTIONS
    record.inventory("function_headers", headers)
    record.inventory("uncalled", {name: reason for name, reason in reasons.items() if name in api.exported})
    record.inventory("upstream_behaviours", dict.fromkeys(upstream_behaviours(), "") | UNCOVERED_BEHAVIOURS)
