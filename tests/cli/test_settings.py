import pytest
from click.testing import CliRunner

from tfconform import check
from tfconform.cli import main
from tfconform.results import Run


@pytest.fixture
def options_for(tmp_path, monkeypatch):
    """The options that `check` would run with, or else its error."""
    seen = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        check, "check_target", lambda spec, options, out, build: seen.append(options) or Run({})
    )

    def invoke(text, *flags, name="tfconform.toml", **env):
        (tmp_path / name).write_bytes(text.encode())
        done = CliRunner().invoke(main, ["check", "some.whl", *flags], env=env, catch_exceptions=False)
        return done.output if done.exit_code else seen.pop()

    return invoke


def test_flags_then_variables_then_the_file(options_for):
    text = "jobs = 1\ntimeout = 5\nshuffle = 3\n[check]\nshuffle = 4"
    options = options_for(text, "--jobs", "7", TFCONFORM_JOBS="8", TFCONFORM_TIMEOUT="9")
    assert (options.jobs, options.timeout, options.shuffle) == (7, 9, 4)


def test_a_file_as_people_save_it(options_for):
    lines = ["Python = 3.10", 'only = ["OPS", "audit"]', 'run_in = "Wine"', 'known = "a.yaml"']
    text = "\r\n".join(["\ufeff[tool.tfconform]", "", *lines, "strict = true"])
    options = options_for(text, name="pyproject.toml")
    assert (options.python, options.only, options.run_in) == ("3.10", ("audit", "ops"), "wine")
    assert (options.known, options.strict) == (("a.yaml",), True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stict = true", "Did you mean 'strict'"),
        ("[check]\nclear = true", "no setting 'clear'"),
        ("only = ", "not valid TOML"),
        ("jobs = 'many'", "not a valid integer"),
        ("shard = '3/2'", "not I/N"),
    ],
)
def test_mistakes_are_named(options_for, text, cause):
    assert cause in options_for(text)
