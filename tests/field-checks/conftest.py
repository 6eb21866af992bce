"""Runs every check in a process of its own, so a crash or a hang fails only that check."""

import isolate
import pytest


def pytest_addoption(parser):
    parser.addoption("--all-features", action="store_true", help="fail, and do not skip, if the device lacks a feature")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    params = getattr(getattr(pyfuncitem, "callspec", None), "params", {})
    try:
        isolate.in_scratch_home(pyfuncitem.obj, params)
    except isolate.Unsupported as reason:
        (pytest.fail if pyfuncitem.config.getoption("all_features") else pytest.skip)(str(reason))
    except isolate.ChildFailed as failure:
        raise pytest.fail.Exception(str(failure), pytrace=False) from None
    return True
