"""Writing never harms the old file, and streams to what can't be replaced."""

import errno
import os
import signal
import stat
import subprocess
import sys
import threading

import pytest

import gramian
from gramian.io._atomic import atomic_write, check_writable
from tests.python.io.saved_models import fitted

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX system")


def write(path, content=b"new"):
    with atomic_write(path) as file:
        file.write(content)


def run(code, *arguments, **streams):
    start = "import os, sys; from gramian.io._atomic import atomic_write\n"
    return subprocess.run([sys.executable, "-c", start + code, *arguments], check=False, **streams)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    return tmp_path / "model"


def test_the_file_changes_only_at_the_end(old):
    with atomic_write(str(old)) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert list(old.parent.iterdir()) == [old]


def test_an_interruption_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), atomic_write(old):
        raise KeyboardInterrupt
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


@posix
def test_a_kill_leaves_the_old_file(old):
    code = "with atomic_write(sys.argv[1]) as f: f.write(bytes(10**5)); os.kill(os.getpid(), 9)"
    assert run(code, old).returncode == -signal.SIGKILL
    assert old.read_bytes() == b"old"


@posix
@pytest.mark.parametrize("room", [0, 100, 3000])
def test_running_out_of_room_leaves_the_old_file_and_names_it(old, room):
    resource = pytest.importorskip("resource")
    model, limits = fitted("svc"), resource.getrlimit(resource.RLIMIT_FSIZE)
    save = gramian.save  # which imports, and so may write
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large") as caught:
            save(model, old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(old))
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


@posix
def test_permissions_are_kept_or_are_those_of_any_new_file(old):
    write(new := old.with_name("n" * 255))
    assert new.stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    write(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_protected_file_is_not_replaced(old):
    old.chmod(0o444)
    if os.access(old, os.W_OK):
        pytest.skip("this user may write to anything")
    with pytest.raises(PermissionError):
        write(old)
    assert old.read_bytes() == b"old"


@posix
@pytest.mark.parametrize("target", ["model", "absent"])
def test_a_symbolic_link_is_followed(old, target):
    (link := old.with_name("link")).symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert old.with_name(target).read_bytes() == b"new"


def test_an_error_names_the_callers_path(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write(path := tmp_path / "absent" / "model")
    assert caught.value.filename == str(path)
    with pytest.raises((IsADirectoryError, PermissionError)):
        write(tmp_path)


def test_a_folder_is_not_taken_for_a_file(tmp_path):
    with pytest.raises(IsADirectoryError):
        write(f"{tmp_path}/models/")
    assert not list(tmp_path.iterdir())


def test_a_refused_rename_says_what_to_do(old, monkeypatch):
    def refuse(draft, target):  # as Windows does while the target is open
        raise PermissionError(errno.EACCES, "Access is denied", str(draft), None, str(target))

    monkeypatch.setattr(type(old), "replace", refuse)
    with pytest.raises(PermissionError, match="close any program") as caught:
        write(old)
    assert caught.value.filename == str(old)
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], b"old")


def test_checking_a_path_changes_nothing(old):
    check_writable(old)
    check_writable(old.with_name("new"))
    with pytest.raises(FileNotFoundError, match="make the folder"):
        check_writable(old.with_name("absent") / "model")
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], b"old")


@posix
def test_standard_output_is_appended_to_where_it_stands(old):
    code = "with atomic_write('/dev/stdout') as f: f.write(b' new')\nprint(' end', end='')"
    with old.open("ab") as output:
        assert run(code, stdout=output).returncode == 0
    assert old.read_bytes() == b"old new end"


@posix
def test_a_model_goes_through_a_pipe_and_into_a_device(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=gramian.save, args=(fitted("svr"), pipe), daemon=True)
    writer.start()
    assert gramian.load(pipe).intercept_ == fitted("svr").intercept_
    writer.join()
    gramian.save(fitted("svr"), os.devnull)
    assert pipe.is_fifo()
    assert stat.S_ISCHR(os.stat(os.devnull).st_mode)  # noqa: PTH116
