"""What a package says about itself, against itself and against what it holds."""

import configparser
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, canonicalize_version
from packaging.version import InvalidVersion, Version

from tfconform.binaries import Binary
from tfconform.facts.distribution import Distribution, extras_of, read_build_info
from tfconform.facts.linking import Linking
from tfconform.options import CheckOptions
from tfconform.targets import layout
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.versions import base_version, has_own_numbering
from tfconform.worker.checking import Findings, Record, blocked_by
from tfconform_checks.audit.reporting import some

IS_VALID = "audit.metadata.is_valid"
# The Python that a binary is tied to shows in its own name, or in that of the DLL that it needs.
BUILT_FOR_PYTHON = re.compile(r"\.(?:cpython-|cp)(\d)(\d+)t?-[^/]*$|^python(\d)(\d+)t?\.dll$", re.IGNORECASE)
PACKAGE_OF_DISTRIBUTION = {"tb-nightly": "tensorboard"}


def test_is_valid(wheel: Distribution, findings: Findings) -> None:
    """The wheel has one .dist-info folder, with a valid METADATA and WHEEL, and a RECORD.

    Why: installers refuse the wheel, or cannot tell what is installed.

    Fix: build the wheel with a packaging tool, and edit it only through `wheel unpack` and `wheel pack`.
    """
    if len(wheel.info_folders) != 1:
        findings.add(".dist-info", f"it has {some(wheel.info_folders) or 'no .dist-info'}; one is required")
        return
    for part in ("METADATA", "WHEEL", "RECORD"):
        if not wheel.has(part):
            findings.add(part, f"{wheel.info_folder}/{part} is missing")
    if wheel.has("METADATA"):
        for field in ("Metadata-Version", "Name", "Version"):
            if not wheel.metadata.get(field.lower().replace("-", "_")):
                findings.add(field, f"METADATA must have exactly one {field}, in UTF-8")
        for field, parse in (("Version", Version), ("Requires-Python", SpecifierSet)):
            try:
                parse(str(wheel.metadata.get(field.lower().replace("-", "_")) or ""))
            except (InvalidVersion, InvalidSpecifier) as error:
                findings.add(field, f"METADATA's {field} is not valid: {error}")
    if wheel.has("WHEEL"):
        versions = wheel.wheel_fields.get("wheel-version", [])
        if [version.partition(".")[0] for version in versions] != ["1"]:
            findings.add("Wheel-Version", f"WHEEL gives Wheel-Version {versions}; it must give one, 1.x")
        if not wheel.declared_tags:
            findings.add("Tag", "WHEEL has no valid Tag line")


def test_name_and_version_agree(target: Target, wheel: Distribution, findings: Findings) -> None:
    """The file name, the .dist-info folder and METADATA give one name and one version.

    Why: pip refuses the wheel as inconsistent, or installs it under a version that nobody asked for.

    Fix: set the name and version in the build; do not rename the file.
    """
    if not (wheel.metadata.get("name") and wheel.metadata.get("version")):
        blocked_by(IS_VALID, "METADATA gives no name and version")
    folder_name, _, folder_version = wheel.info_folder.removesuffix(".dist-info").rpartition("-")
    names = {"METADATA": wheel.metadata["name"], "the .dist-info folder": folder_name}
    versions = {"METADATA": wheel.metadata["version"], "the .dist-info folder": folder_version}
    if wheel.filename_tags:
        names["the file name"], versions["the file name"] = target.name, target.version
    if len(set(map(canonicalize_name, names.values()))) > 1:
        findings.add("name", _disagreement(names))
    if len(set(map(canonicalize_version, versions.values()))) > 1:
        findings.add("version", _disagreement(versions))


def test_library_version_agrees(
    target: Target, files: Tree, linking: Linking, options: CheckOptions, findings: Findings
) -> None:
    """The package, its version header and its library are of one release. Suffixes may differ.

    Why: parts of different builds were packed together, or the package is not the release that it claims.

    Fix: set the version in the source, and package the output of a single build. A fork that numbers its
    releases in its own way can name the TensorFlow inside with --upstream-version.
    """
    versions = {
        "TF_Version": target.tf_version,
        "core/public/version.h": layout.header_version(files, target.include),
        "the library's file name": layout.version_in_name(linking.entry),
    }
    packaged = (
        layout.version_in_name(Path(target.location).name) if target.kind == "archive" else target.version
    )
    if not (options.upstream_version or has_own_numbering(packaged, target.upstream_version)):
        versions["the package"] = packaged
    stated = {source: version for source, version in versions.items() if base_version(version)}
    if len(set(map(base_version, stated.values()))) > 1:
        findings.add("version", _disagreement(stated))


def test_tags_agree(wheel: Distribution, binaries: dict[str, Binary], findings: Findings) -> None:
    """The file name, WHEEL, Requires-Python and the native modules name the same Python and platform.

    Why: the wheel is installed where it cannot work, or refused where it could.

    Fix: build for the Python that the tag names, and change tags only with `wheel tags`.
    """
    if wheel.filename_tags and wheel.declared_tags and wheel.filename_tags != wheel.declared_tags:
        tags = {"the file name": wheel.filename_tags, "WHEEL": wheel.declared_tags}
        findings.add(
            "Tag", _disagreement({where: some(sorted(map(str, each))) for where, each in tags.items()})
        )
    if binaries and any(tag.platform == "any" for tag in wheel.tags):
        findings.add("any", f"it is tagged for any platform, but holds native code: {some(binaries)}")
    if not (python := wheel.python_version):
        return
    required = wheel.metadata.get("requires_python", "")
    with suppress(InvalidSpecifier):
        if not any(f"{python}.{patch}" in SpecifierSet(required) for patch in (0, 99)):
            findings.add(
                "Requires-Python", f"it is tagged for Python {python}, but requires Python {required}"
            )
    for name, binary in binaries.items():
        for evidence in (name, *binary.needed):
            match = BUILT_FOR_PYTHON.search(evidence)
            if match and (built_for := ".".join(filter(None, match.groups()))) != python:
                findings.add("python", f"it is tagged for Python {python}, but {name} is for {built_for}")


def test_build_info_is_true(
    target: Target,
    wheel: Distribution,
    files: Tree,
    gpu_code: list[frozenset[str]],
    entry: Binary,
    findings: Findings,
) -> None:
    """`build_info` can be read, and says truly whether this is a CUDA build.

    Why: TensorFlow imports it at start-up, and programs decide by it whether to expect a GPU.

    Fix: package the build_info.py that the same build generated.
    """
    try:
        info = read_build_info(files)
    except ValueError as error:
        findings.add("build_info.py", str(error))
        return
    if info is None:
        if any(name.endswith("/python/platform/sysconfig.py") for name in wheel.installed):
            findings.add(
                "build_info.py", "python/platform/build_info.py is missing, but sysconfig.py imports it"
            )
        return
    claimed = bool(info.get("is_cuda_build"))
    if entry.format == "elf" and claimed != bool(gpu_code):
        findings.add(
            "is_cuda_build",
            f"build_info has is_cuda_build={claimed}, but the libraries hold {len(gpu_code):,} CUDA binaries",
        )
    elif claimed and "cpu" in canonicalize_name(target.name).split("-"):
        findings.add("name", f"the package is named {target.name}, but it is a CUDA build")


def test_requirements_are_valid(wheel: Distribution, findings: Findings, record: Record) -> None:
    """Each requirement parses, allows some version, and belongs to no extra or to a declared one.

    Why: pip refuses the wheel, or never installs what the extra lists.

    Fix: correct `install_requires` or `extras_require` in setup.py.
    """
    for line in wheel.metadata.get("requires_dist", []):
        try:
            Requirement(line)
        except InvalidRequirement as error:
            findings.add(re.split(r"[^\w.-]", line)[0] or line, f"Requires-Dist is not valid: {error}")
    declared = set(map(canonicalize_name, wheel.metadata.get("provides_extra", [])))
    alike: dict[tuple[str, str], SpecifierSet] = defaultdict(SpecifierSet)
    inventory = defaultdict(list)
    for requirement in wheel.requirements:
        name, extras = canonicalize_name(requirement.name), extras_of(requirement)
        for extra in set(extras) - declared:
            findings.add(f"[{extra}]", f"{requirement} belongs to an extra that Provides-Extra does not list")
        if (requirement.url or "").startswith("file:"):
            findings.add(name, f"{requirement} names a file of the build machine")
        alike[name, str(requirement.marker)] &= requirement.specifier
        marker = f"; {requirement.marker}" if requirement.marker else ""
        inventory[f"extra {extras[0]}: {name}" if extras else name].append(f"{requirement.specifier}{marker}")
    for (project, _), specifier in alike.items():
        if not _allows_a_version(specifier):
            findings.add(project, f"no version of {project} can satisfy {specifier}")
    record.inventory("requirements", {label: " | ".join(sorted(each)) for label, each in inventory.items()})
    record.fact("Extras", sorted(declared))


def test_entry_points_resolve(wheel: Distribution, files: Tree, findings: Findings) -> None:
    """Every entry point leads to a function of the wheel, or to a package that the wheel requires.

    Why: the command is installed, and fails with ModuleNotFoundError or ImportError.

    Fix: drop the entry point, ship its module, or require the package that has it.
    """
    try:
        entry_points = wheel.entry_points
    except configparser.Error as error:
        findings.add("entry_points.txt", f"it cannot be read: {error}")
        return
    if not any(name.endswith(".py") for name in wheel.installed):
        blocked_by("audit.files.holds_code", "the wheel holds no Python code")
    own_packages = {path.partition("/")[0].partition(".")[0] for path in wheel.installed}
    for name, value in entry_points.items():
        module, _, attribute = (part.strip() for part in value.partition("[")[0].partition(":"))
        package = module.partition(".")[0]
        if package not in own_packages:
            if not _is_required(wheel, package, with_extras="[" in value):
                findings.add(
                    name, f"{name} = {value}, but {package} is neither in the wheel nor required by it"
                )
        elif problem := _lookup_problem(wheel, files, module, attribute.partition(".")[0]):
            findings.add(name, f"{name} = {value}, but {problem}")


def _disagreement(values: dict[str, str]) -> str:
    return "; ".join(f"{source} gives {value}" for source, value in values.items()) + ". They must agree"


def _allows_a_version(specifier: SpecifierSet) -> bool:
    """If any version fits, then so does one at a bound, just above one, or below them all."""
    bounds = [each.version.removesuffix(".*") for each in specifier]
    above = [f"{match[0]}.0.0.0.1" for bound in bounds if (match := re.match(r"[\d!]+(\.\d+)*", bound))]
    is_arbitrary = any(each.operator == "===" or re.search("[a-z]", each.version) for each in specifier)
    return is_arbitrary or any(specifier.contains(version) for version in ["0", *bounds, *above])


def _is_required(wheel: Distribution, package: str, with_extras: bool) -> bool:
    names = (
        canonicalize_name(each.name) for each in wheel.requirements if with_extras or not extras_of(each)
    )
    wanted = f"-{canonicalize_name(package)}-"
    return any(wanted in f"-{PACKAGE_OF_DISTRIBUTION.get(name, name)}-" for name in names)


def _lookup_problem(wheel: Distribution, files: Tree, module: str, attribute: str) -> str:
    stem = module.replace(".", "/")
    source = wheel.installed.get(f"{stem}/__init__.py") or wheel.installed.get(f"{stem}.py")
    if not source:
        is_native = any(
            path.startswith(f"{stem}.") and path.endswith((".so", ".pyd")) for path in wheel.installed
        )
        return "" if is_native else f"the wheel has no module {module}"
    # Wherever the name occurs, an import or an assignment may define it.
    mention = rb"\b%s\b|import \*|def __getattr__" % re.escape(attribute.encode())
    return "" if re.search(mention, files.read(source)) else f"{source} does not define {attribute}"
