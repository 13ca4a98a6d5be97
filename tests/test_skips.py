import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "outcome"), [("", "2 skipped"), ("true", "2 errors")])
def test_absent_data_or_modules_skip_except_in_ci(tmp_path, ci, outcome):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_data.py").write_text("def test_it(mitdb): pass")
    (tmp_path / "test_module.py").write_text("import pytest; pytest.importorskip('absent')")
    settings = {"CI": ci, "HFEDSL_MITDB": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-rs", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert outcome in result.stdout
    assert "set HFEDSL_MITDB" in result.stdout
    assert result.returncode == bool(ci)
