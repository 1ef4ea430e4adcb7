"""A cache of compiled code that cannot be read or written costs a compile, and never a result."""

import errno
import os

import numba
import pytest
from numba.core import event

from diglot.numeric.compiled import _CompileNotice, kernel


def doubled(value):
    """Call a kernel as a new process would. Also say whether its code came from the cache."""
    double = kernel(lambda x: 2 * x)
    return double(value), bool(double.stats.cache_hits)


def fill_disk(patch, suffix):
    replace = os.replace

    def unless_full(source, target):
        if str(target).endswith(suffix):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    patch.setattr(os, "replace", unless_full)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "code"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:-20], bytes.upper], ids=["emptied", "cut", "garbled"]
)
def test_a_damaged_file_costs_one_compile(empty_cache, suffix, damage):
    doubled(1.5)
    (path,) = empty_cache.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))

    assert [doubled(1.5), doubled(1.5)] == [(3, False), (3, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "code"])
def test_a_full_disk_leaves_no_index_that_points_at_older_code(empty_cache, monkeypatch, suffix):
    doubled(1)
    next(empty_cache.rglob("*.nbi")).unlink()  # the next entry takes the name of the code for integers
    with monkeypatch.context() as patch:
        fill_disk(patch, suffix)
        assert doubled(1.5) == (3, False)

    assert [doubled(1.5), doubled(1.5)] == [(3, False), (3, True)]


def test_an_index_that_can_be_neither_read_nor_replaced(empty_cache):
    doubled(1.5)
    (index,) = empty_cache.rglob("*.nbi")
    index.unlink()
    index.mkdir()

    assert doubled(1.5) == (3, False)


def test_no_folder_can_be_written(empty_cache, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)

    assert doubled(1.5) == (3, False)


def test_another_library_can_compile_a_function_of_no_module():
    def generated(x):  # as the constructor of a jitclass is
        return 2 * x

    generated.__module__ = None
    with event.install_listener("numba:compile", _CompileNotice()):
        assert numba.njit(generated)(2) == 4
