"""The GoogleTest program, a suite at a time, so that one command counts every test."""

import re
import subprocess

import pytest

from devkit.workspace import ROWFERRY

PROGRAM = ROWFERRY.with_name("unit_tests")
LISTING = subprocess.check_output([PROGRAM, "--gtest_list_tests"], text=True)


@pytest.mark.parametrize("suite", re.findall(r"^(\w+)\.$", LISTING, re.MULTILINE))
def test_unit(suite):
    done = subprocess.run([PROGRAM, f"--gtest_filter={suite}.*"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
