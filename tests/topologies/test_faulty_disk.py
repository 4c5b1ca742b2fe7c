import errno
import fcntl
import os

import pytest

from onemaster.topologies.errors import HarnessError
from onemaster.topologies.local.faulty_disk import FaultyDisk, why_no_fuse
from onemaster.topologies.runtime import DiskFault


@pytest.fixture
def mount(tmp_path):
    if reason := why_no_fuse():
        pytest.skip(reason)
    (backing := tmp_path / "backing").mkdir()
    disks = []

    def new():
        disks.append(FaultyDisk(backing, tmp_path / "log"))
        return disks[-1]

    yield new
    for disk in disks:
        disk.close()


@pytest.fixture
def disk(mount):
    return mount()


@pytest.fixture
def file(disk):
    with (disk.mount_point / "journal").open("w+b", buffering=0) as opened:
        opened.write(b"synced")
        os.fsync(opened.fileno())
        yield opened


def content(file):
    return os.pread(file.fileno(), 100, 0)


def test_it_is_an_ordinary_folder(disk):
    (folder := disk.mount_point / "a").mkdir()
    (folder / "one").write_text("text")
    (folder / "one").rename(folder / "two")
    assert os.listdir(folder) == ["two"]
    assert (folder / "two").read_text() == "text"


def test_a_power_loss_undoes_appends_overwrites_and_truncation(disk, file):
    os.pwrite(file.fileno(), b"XX", 1)
    file.truncate(4)
    os.pwrite(file.fileno(), b"more and more", 4)
    assert content(file) == b"sXXcmore and more"
    assert disk.lose_power() > 0
    assert content(file) == b"synced"


def test_closing_and_renaming_sync_nothing(disk):
    (disk.mount_point / "draft").write_text("unsynced")
    (disk.mount_point / "draft").rename(disk.mount_point / "final")
    disk.lose_power()
    assert (disk.mount_point / "final").read_text() == ""


def test_a_synchronous_write_survives(disk):
    descriptor = os.open(disk.mount_point / "f", os.O_WRONLY | os.O_CREAT | os.O_DSYNC)
    os.write(descriptor, b"kept")
    os.close(descriptor)
    assert disk.lose_power() == 0
    assert (disk.mount_point / "f").read_bytes() == b"kept"


def test_a_full_disk_tears_one_write_and_refuses_the_next(disk, file):
    disk.fail(DiskFault.FULL)
    assert file.write(b"1234") == 2
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        file.write(b"34")
    disk.heal()
    file.write(b"34")
    assert content(file) == b"synced1234"


def test_a_failed_sync_forgets_the_data(disk, file):
    disk.fail(DiskFault.SYNC_ERROR)
    file.write(b"doomed")
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        os.fsync(file.fileno())
    assert content(file) == b"synced"


def test_a_fault_that_no_write_met_is_an_error(disk):
    disk.fail(DiskFault.WRITE_ERROR)
    with pytest.raises(HarnessError, match="no write"):
        disk.heal()


def test_locks_exclude_within_a_mount_and_not_between_two(mount):
    one, other = (mount().mount_point / "lock" for _ in range(2))
    with one.open("a") as holder, one.open("a") as neighbour, other.open("a") as stranger:
        fcntl.flock(holder, fcntl.LOCK_EX)
        fcntl.flock(stranger, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(BlockingIOError):
            fcntl.flock(neighbour, fcntl.LOCK_EX | fcntl.LOCK_NB)
