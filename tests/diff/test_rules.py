"""Each rule of the diff, with the near misses that must stay quiet."""

import pytest

from tests.views.runs import failed, known, make_run, passed, without_findings
from tfconform.diff import Diff, compare
from tfconform.errors import UserError
from tfconform.results import Outcome

CHECK = "capi.a.b"
SKIPPED = without_findings(CHECK, Outcome.SKIPPED, "TF_Foo is absent")
NOT_RUN = without_findings(CHECK, Outcome.NOT_RUN, "This host cannot run it.")
WINDOWS = {"os": "windows", "platform": "win_amd64"}


def changes(old, new):
    return [f"{change.impact}: {change.summary}" for change in compare(old, new).changes]


def of_part(part, old, new, **shared):
    return changes(make_run(**{part: old}, **shared), make_run(**{part: new}, **shared))


def op(inputs=({"type_attr": "T"},), outputs=({"type_attr": "T"},), **attrs):
    return {
        "inputs": [{"name": "x", **each} for each in inputs],
        "outputs": [{"name": "y", **each} for each in outputs],
        "attrs": {name: attr for name, attr in {"T": {"type": "type"}, **attrs}.items() if attr},
    }


def dtypes(*allowed, **more):
    return {"type": "type", "allowed": list(allowed), **more}


def number(**more):
    return {"type": "int", **more}


def function(signature, header="c_api.h"):
    return {"TF_F": {"signature": signature, "header": header}}


FLOAT = [{"type": "float32"}]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (op(), op(), []),
        (op(), op(n=number(default=0)), ["safe: Attribute added with a default"]),
        (op(), op(n=number()), ["breaking: Attribute added without a default"]),
        (op(n=number(default=0)), op(), ["breaking: Attribute removed"]),
        (op(n=number()), op(n={"type": "float"}), ["breaking: Attribute changed type"]),
        (op(T=dtypes("int8", "bool")), op(T=dtypes("bool")), ["breaking: Allowed values narrowed"]),
        (op(), op(T=dtypes("bool")), ["breaking: Allowed values narrowed"]),
        (op(T=dtypes("bool")), op(), ["safe: Allowed values widened"]),
        (op(T=dtypes("int8", "bool")), op(T=dtypes("bool", "int8")), []),
        (op(n=number()), op(n=number(minimum=0)), ["breaking: Minimum raised"]),
        (op(n=number(minimum=1)), op(n=number(minimum=2)), ["breaking: Minimum raised"]),
        (op(n=number(minimum=1)), op(n=number()), ["safe: Minimum lowered"]),
        (op(n=number()), op(n=number(default=1)), ["safe: Default added"]),
        (op(n=number(default=1)), op(n=number()), ["breaking: Default removed"]),
        (op(n=number(default=1)), op(n=number(default=2)), ["breaking: Default changed"]),
        (op(), op(inputs=[{"type_attr": "T"}] * 2), ["breaking: Inputs changed"]),
        (op(), op(inputs=[{"type_attr": "T", "name": "z"}]), []),
        (op(), op(outputs=[{"type_attr": "T", "name": "z"}]), ["breaking: Outputs changed"]),
        (op(), op(inputs=[{"type_attr": "T", "is_ref": True}]), ["breaking: Reference changed"]),
        (op(), op(outputs=[{"type_attr": "T", "is_ref": True}]), ["safe: Reference changed"]),
        (op(), {**op(), "stateful": True}, ["informational: Now stateful"]),
    ],
)
def test_op_definitions(old, new, expected):
    assert of_part("ops", {"Op": old}, {"Op": new}) == expected


@pytest.mark.parametrize(
    ("argument", "attr", "same", "other"),
    [
        ({"type_attr": "A"}, "type", "float32", "int32"),
        ({"type": "float32", "number_attr": "A"}, "int", 1, 2),
        ({"type_list_attr": "A"}, "list(type)", ["float32"], []),
    ],
)
def test_an_input_may_become_general_if_the_default_keeps_it_as_it_was(argument, attr, same, other):
    def with_default(default):
        return of_part("ops", {"Op": op(FLOAT)}, {"Op": op([argument], A={"type": attr, "default": default})})

    assert with_default(same) == ["safe: Attribute added with a default"]
    assert "breaking: Inputs changed" in with_default(other)


def test_a_removed_op_is_reported_once_and_an_internal_one_is_no_promise():
    kernels = {name: {"CPU": [{}]} for name in ("Op", "_Fused", "Kept")}
    old = make_run(ops=dict.fromkeys(kernels, op()), kernels=kernels)
    new = make_run(ops={"Kept": op()}, kernels={"Kept": kernels["Kept"]})
    assert changes(old, new) == ["breaking: Removed", "informational: Removed (internal)"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([{"T": ["int8", "bool"]}], [{"T": ["bool"]}], ["breaking: CPU kernels removed"]),
        ([{"T": ["int8", "bool"]}], [{"T": ["bool"]}, {"T": ["int8"]}], []),
        ([{"T": ["bool"]}], [{}], ["safe: CPU kernels added"]),
        ([{}], [{"T": ["bool"]}], ["breaking: CPU kernels removed"]),
        ([{}], [{"T": ["int8", "bool"]}], []),
        ([{"T": ["bool", "string"]}], [{"T": ["bool"]}], []),  # the op never took strings
        ([{"T": ["bool"]}], [{"T": ["bool"], "policy": []}], []),
        ([{"T": ["bool"]}], [], ["breaking: CPU kernels removed"]),
    ],
)
def test_kernels(old, new, expected):
    ops = {"Op": op(T=dtypes("int8", "bool"))}
    assert of_part("kernels", {"Op": {"CPU": old}}, {"Op": {"CPU": new}}, ops=ops) == expected


def test_a_kernel_constrained_by_a_new_attribute_still_serves_its_default():
    old = make_run(ops={"Op": op()}, kernels={"Op": {"CPU": [{"T": ["bool"]}]}})
    new = make_run(
        ops={"Op": op(Tidx=dtypes("int32", default="int32"))},
        kernels={"Op": {"CPU": [{"T": ["bool"], "Tidx": ["int32"]}]}},
    )
    assert not compare(old, new).breaking


def test_a_lost_device_is_one_change():
    old = {name: {"CPU": [{}], "GPU": [{}]} for name in "AB"}
    assert of_part("kernels", old, {name: {"CPU": [{}]} for name in "AB"}) == ["breaking: Device removed"]


SIZED = [["struct_size", "size_t"]]


@pytest.mark.parametrize(
    ("part", "old", "new", "expected"),
    [
        ("declarations", function("void (int)"), function("void (int64_t)"), ["breaking: Signature changed"]),
        (
            "declarations",
            function("int (char*)"),
            function("int (const char*)"),
            ["informational: Signature respelt"],
        ),
        (
            "declarations",
            function("int (int)"),
            function("int (int)", "b.h"),
            ["informational: Moved to another header"],
        ),
        ("typedefs", {"TF_Fn": "void (*)(int)"}, {"TF_Fn": "void (*)(int, int)"}, ["breaking: Type changed"]),
        ("typedefs", {"TF_S": "struct TF_S"}, {"TF_S": "TSL_S", "TSL_S": "struct TSL_S"}, []),
        ("enums", {"E": {"A": 1}}, {"E": {"A": 2}}, ["breaking: Value changed"]),
        ("enums", {"E": {"A": 1}}, {"E": {"B": 1}}, ["breaking: Member removed", "safe: Member added"]),
        ("enums", {"E": {"A": 1}}, {"Renamed": {"A": 1}}, []),
        (
            "structs",
            {"S": [["a", "int"], ["b", "int"]]},
            {"S": [["b", "int"], ["a", "int"]]},
            ["breaking: Layout changed"],
        ),
        ("structs", {"S": [["a", "int"]]}, {"S": [["a", "int64_t"]]}, ["breaking: Layout changed"]),
        ("structs", {"S": [["a", "int"]]}, {"S": [["a", "int"], ["b", "int"]]}, ["breaking: Size changed"]),
        (
            "structs",
            {"S": SIZED},
            {"S": [*SIZED, ["b", "int"]]},
            ["safe: Grew at the end, behind struct_size"],
        ),
        ("requirements", {"numpy": ">=1"}, {"numpy": ">=2"}, ["informational: Changed"]),
        ("needed", [], ["libgomp.so.1"], ["breaking: Needs another library"]),
        ("needed", [], ["librt.so.1"], ["informational: Needs another library"]),
        ("needed", [], ["IPHLPAPI.DLL"], ["informational: Needs another library"]),
        ("needed", [], ["/usr/lib/libz.1.dylib"], ["informational: Needs another library"]),
        ("needed", [], ["VCOMP140.DLL"], ["breaking: Needs another library"]),
        ("glibc", {"GLIBC": "2.9"}, {"GLIBC": "2.17"}, ["breaking: Needs a newer system"]),
        ("glibc", {"GLIBC": "2.17"}, {"GLIBC": "2.9"}, ["safe: Runs on an older system"]),
        ("gpu_architectures", ["sm_60", "sm_80"], ["sm_80"], ["breaking: Removed"]),
        ("gpu_architectures", ["sm_80", "sm_90"], ["sm_80"], ["breaking: Removed"]),
        ("gpu_architectures", ["sm_80", "compute_80"], ["sm_80"], ["breaking: Removed"]),
        ("gpu_architectures", ["sm_80", "sm_86"], ["sm_80"], ["informational: Replaced"]),
        ("gpu_architectures", ["compute_90", "sm_120"], ["compute_90"], ["informational: Replaced"]),
        ("sizes", {"package": 100 << 20}, {"package": 110 << 20}, ["informational: Grew"]),
        ("sizes", {"package": 100 << 20}, {"package": (100 << 20) + 5}, []),
    ],
)
def test_headers_and_the_package(part, old, new, expected):
    assert of_part(part, old, new) == expected


def test_a_lost_function_is_reported_once_and_says_whether_it_is_still_declared():
    old = make_run(exported=["TF_F"], declarations=function("int (int)"))
    assert changes(old, make_run(declarations={})) == ["breaking: No longer exported"]
    assert changes(old, make_run(exported=["TF_F"], declarations={})) == ["breaking: No longer declared"]
    assert changes(old, make_run(declarations=function("int (int)"))) == [
        "breaking: Still declared, but no longer exported"
    ]


@pytest.mark.parametrize(
    ("old", "new", "impacts"),
    [
        (passed(CHECK), failed(CHECK, "a"), ["breaking"]),
        (passed(CHECK), known(CHECK, "a"), ["breaking"]),
        (passed(CHECK), SKIPPED, ["breaking"]),
        (known(CHECK, "a"), known(CHECK, "a", "b"), ["breaking"]),
        (failed(CHECK, "a"), failed(CHECK, "a", outcome=Outcome.CRASHED), ["breaking"]),
        (failed(CHECK, "a", outcome=Outcome.CRASHED), failed(CHECK, "a"), []),
        (failed(CHECK, "a"), failed(CHECK, "a", message="in other words"), []),
        (known(CHECK, "a"), failed(CHECK, "a", message="SIGSEGV", outcome=Outcome.CRASHED), ["breaking"]),
        (failed(CHECK, "a", defect="abort"), failed(CHECK, "a"), []),
        (known(CHECK, "a"), passed(CHECK), ["safe"]),
        (passed(CHECK), without_findings(CHECK, Outcome.FIXED, ""), []),
        (SKIPPED, passed(CHECK), ["safe"]),
        (SKIPPED, known(CHECK, "a"), ["informational"]),
        (SKIPPED, failed(CHECK, "a"), ["breaking"]),
    ],
)
def test_outcomes(old, new, impacts):
    assert [change.impact for change in compare(make_run(old), make_run(new)).changes] == impacts


def test_a_defect_that_comes_and_goes_on_one_binary_is_not_compared():
    old, new = make_run(known(CHECK, "a")), make_run(known(CHECK, "b"))
    old.defects = new.defects = {"abort": {"reason": "It reads unwritten memory.", "erratic": True}}
    diff = compare(old, new)
    assert diff.verdict == "same" and list(diff.not_compared.values()) == [[f"{CHECK}: b", f"{CHECK}: a"]]


def test_the_version_in_a_key_does_not_make_a_finding_new():
    old, new = (
        make_run(failed(CHECK, f"tf-{version}.dist-info/RECORD"), target={"version": version})
        for version in ("2.1.dev1", "2.1.dev2")
    )
    assert changes(old, new) == []


def test_what_only_one_side_has_is_not_compared():
    old = make_run(passed("python.a.b"), passed("audit.a.b"), requirements={"numpy": ""})
    skipped = without_findings("audit.a.b", Outcome.SKIPPED, "not a wheel")
    diff = compare(old, make_run(skipped, failed("capi.newer.check", "a"), target={"kind": "archive"}))
    assert (diff.verdict, diff.exit_status) == ("same", 0)
    names = sorted(name for names in diff.not_compared.values() for name in names)
    assert names == ["audit.a.b", "capi.newer.check", "python.a.b", "requirements"]


def test_a_header_that_only_one_kind_of_package_ships_is_not_compared():
    old = make_run(exported=["TF_F"], declarations=function("int (int)", "kernels.h"), structs={"S": []})

    def against(kind):
        return compare(old, make_run(exported=["TF_F"], declarations={}, structs={}, target={"kind": kind}))

    assert not against("archive").changes and ["kernels.h"] in against("archive").not_compared.values()
    assert len(against("venv").breaking) == 2


def test_another_kind_of_package_does_not_excuse_a_skip_in_the_c_api():
    assert compare(make_run(passed(CHECK)), make_run(SKIPPED, target={"kind": "archive"})).exit_status == 1


def test_system_libraries_are_not_compared_across_platforms():
    old = make_run(passed(CHECK), needed=["libc.so.6"])
    assert changes(old, make_run(SKIPPED, needed=["KERNEL32.dll"], target=WINDOWS)) == []


def test_a_check_that_new_could_not_run_leaves_the_diff_incomplete():
    assert compare(make_run(passed(CHECK)), make_run(NOT_RUN)).exit_status == 2
    assert compare(make_run(NOT_RUN), make_run(NOT_RUN)).exit_status == 0


def test_only_leaves_out_the_checks_and_parts_of_other_groups():
    old, new = make_run(passed(CHECK), ops={"Op": op()}), make_run(failed(CHECK, "a"), ops={})
    assert compare(old, new, ["audit"]).verdict == "same"
    assert len(compare(old, new, ["capi"]).breaking) == 2
    assert compare(old, new, ["python"]).verdict == "incomplete"


def test_a_diff_survives_its_json():
    diff = compare(make_run(passed(CHECK), exported=["TF_F"]), make_run(known(CHECK, "a"), ops={}))
    assert Diff.from_json(diff.to_json().encode()) == diff


def test_a_damaged_inventory_gets_a_message():
    with pytest.raises(UserError, match=r"'ops'.* is damaged"):
        of_part("ops", {"Op": op()}, {"Op": []})
