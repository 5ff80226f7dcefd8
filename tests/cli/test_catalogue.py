from tests.support.suites import make_suite

SUITE = '''
    @pytest.mark.parametrize("device", ["CPU", "GPU"])
    def test_matmul(device):
        """Products are
        right.

        Why: models depend on it.
        """
'''
DEFECTS = "- {check: 'capi.made.matmul[*]', keys: half, versions: '>=2.16,<2.20', reason: Half is wrong.}"


def test_list_and_explain(tfconform, tmp_path):
    env = make_suite(tmp_path / "suite", DEFECTS, capi=SUITE)
    assert tfconform("list", "-k", "GPU", env=env).output == "capi.made.matmul[GPU]  Products are right.\n"
    explained = tfconform("explain", "capi.made.matmul", env=env).output
    assert "Why: models depend on it." in explained
    assert "Known defect (>=2.16, <2.20): Half is wrong." in explained
    mistyped = tfconform("explain", "capi.made.matmull", env=env)
    assert mistyped.status == 2 and "Did you mean capi.made.matmul?" in mistyped.output
