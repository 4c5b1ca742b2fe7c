import errno
import fcntl
import os
import sys

import pytest

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.runtime import DiskFault
from onemaster.topologies.system.disk.faulty_disk import FaultyDisk, why_no_fuse
from onemaster.topologies.system.processes import Process

pytestmark = pytest.mark.fuse

PATIENCE = 30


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


def test_a_short_write_takes_half_and_the_call_for_the_rest_takes_all(disk, file):
    disk.shorten_writes()
    assert [file.write(data) for data in (b"abcdef", b"def", b"ghij")] == [3, 3, 2]
    disk.heal()
    assert file.write(b"ij") == 2
    assert content(file) == b"syncedabcdefghij"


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


def sync_folder(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def write_durably(path, data):
    with path.open("wb", buffering=0) as file:
        file.write(data)
        os.fsync(file.fileno())


def tree(folder):
    return {str(each.relative_to(folder)): each.is_dir() or each.read_bytes() for each in folder.rglob("*")}


@pytest.mark.parametrize("synced", [False, True])
def test_a_power_loss_undoes_changes_of_names_until_their_folder_is_synced(disk, synced):
    root = disk.mount_point
    for name in ("removed", "renamed", "replaced"):
        write_durably(root / name, name.encode())
    (root / "emptied").mkdir()
    sync_folder(root)
    before = tree(root)

    (root / "removed").unlink()
    (root / "renamed").rename(root / "replaced")
    (root / "emptied").rmdir()
    write_durably(root / "created", b"new")
    (root / "folder").mkdir()
    write_durably(root / "folder/inner", b"inner")
    sync_folder(root / "folder")
    after = tree(root)
    if synced:
        sync_folder(root)

    disk.lose_power(names=True)
    assert tree(root) == (after if synced else before)


def test_a_moved_folder_keeps_its_unsynced_names(disk):
    (old := disk.mount_point / "old").mkdir()
    sync_folder(disk.mount_point)
    write_durably(old / "unsynced", b"x")
    old.rename(disk.mount_point / "new")
    disk.lose_power(names=True)
    assert tree(disk.mount_point) == {"new": True}


@pytest.mark.parametrize("once", [False, True])
def test_reads_fail_until_the_heal_or_once_in_each_place(disk, file, once):
    def fails(offset):
        try:
            os.pread(file.fileno(), 1, offset)
        except OSError as error:
            return error.errno == errno.EIO
        return False

    disk.fail_reads(once=once)
    assert [fails(0), fails(0), fails(1)] == [True, not once, True]
    disk.heal()
    assert content(file) == b"synced"


@pytest.fixture
def writer(file, tmp_path):
    """Another process, since a call that hangs would hold this one."""
    processes = []

    def start(statements):
        code = f"import os; f = os.open({file.name!r}, os.O_WRONLY | os.O_APPEND); {statements}"
        processes.append(Process([sys.executable, "-c", code], tmp_path / "writer.log"))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.mark.parametrize(("at", "kept"), [(3, b"012"), (-3, b"0123456")])
def test_a_torn_write_leaves_its_beginning_through_a_power_loss(disk, file, writer, at, kept):
    disk.tear(at)
    process = writer("os.write(f, b'ab'); os.write(f, bytes(4)); os.write(f, b'0123456789')")
    wait_for("the tear", disk.was_met, PATIENCE)
    disk.lose_power()
    process.kill()
    disk.heal()
    assert content(file) == b"syncedab\0\0\0\0" + kept


def test_a_hung_sync_returns_at_the_heal(disk, file, writer):
    disk.hang(after_syncs=0)
    process = writer("os.write(f, b'!'); os.fsync(f)")
    wait_for("the hang", disk.was_met, PATIENCE)
    assert process.running
    disk.heal()
    assert process.wait(PATIENCE) == 0
    disk.lose_power()
    assert content(file) == b"synced!"


def test_a_process_can_be_killed_in_a_hung_sync_which_then_stores_nothing(disk, file, writer):
    disk.hang(after_syncs=1)
    process = writer("os.write(f, b'1'); os.fsync(f); os.write(f, b'2'); os.fsync(f)")
    wait_for("the hang", disk.was_met, PATIENCE)
    process.kill()
    disk.heal()
    assert content(file) == b"synced12"
    disk.lose_power()
    assert content(file) == b"synced1"


@pytest.mark.parametrize(
    ("arm", "call"),
    [
        (lambda disk: disk.fail_reads(once=False), "read"),
        (lambda disk: disk.hang(0), "sync"),
        (lambda disk: disk.tear(100), "write"),
    ],
)
def test_other_faults_that_nothing_met_are_errors(disk, arm, call):
    arm(disk)
    with pytest.raises(FaultNotFelt, match=f"no {call} met"):
        disk.heal()
