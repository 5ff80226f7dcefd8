import pytest

from tfconform.options import CheckOptions
from tfconform.suite import Lane, check_id, suite_folder
from tfconform.targets.opening import open_target
from tfconform.trace import Trace
from tfconform.worker.checking import Findings, Record
from tfconform.worker.fixtures import Context, Fixtures


class Audit:
    """The audit's results in this process, which is several times quicker than starting a worker."""

    def __init__(self, context):
        self.context = context
        self.findings = {}  # (check without `audit.`, key) to message
        self.skipped = {}

    def pytest_runtest_setup(self):
        self.context.findings = Findings()

    def pytest_runtest_logreport(self, report):
        check = check_id(report.nodeid).removeprefix("audit.")
        self.findings |= {(check, each.key): each.message for each in self.context.findings.all()}
        if report.failed:
            self.findings[check, "assertion"] = report.longreprtext
        elif report.skipped:
            self.skipped[check] = report.longrepr[2]

    @property
    def record(self) -> Record:
        return self.context.record


@pytest.fixture
def audit(tmp_path, private_cache):
    """Audit a made package or a path. `keyword` selects checks, thorough ones too."""

    def run(package, keyword="", **options):
        path = package.write(tmp_path) if hasattr(package, "write") else package
        context = Context(CheckOptions(**options), tmp_path, Trace())
        results = Audit(context)
        selection = ["-k", keyword] if keyword else ["-m", "not thorough"]
        folder = suite_folder() / "audit"
        arguments = [folder, "--confcutdir", folder, "-c", suite_folder() / "pytest.ini", *selection]
        with open_target(str(path)) as (target, _, library):
            context.enter(Lane("audit"), target, library)
            status = pytest.main(
                [*map(str, arguments), "--disable-plugin-autoload", "-q", "-p", "no:cacheprovider", "-s"],
                plugins=[Fixtures(context), results],
            )
        assert status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        return results

    return run
