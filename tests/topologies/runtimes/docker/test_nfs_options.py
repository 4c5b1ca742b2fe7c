"""What a user may ask of the NFS mount, and how the rest is refused."""

import pytest

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.layout import Layout, NfsMount, Volume
from onemaster.topologies.runtimes.docker.nfs.mount_options import conflict, options_for, parse_mount_options
from onemaster.topologies.runtimes.docker.nfs.needs import nfs_recipe, why_no_nfs
from support.suite_runs import SUITES, run_pytest


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "'' cannot be set"),
        ("hard,,noac", "'' cannot be set"),
        ("sfot", "softerr"),
        ("addr=127.0.0.1", "'addr=127.0.0.1' cannot be set"),
        ("port=1", "cannot be set"),
        ("hard=1", "cannot be set"),
        ("noac; true", "cannot be set"),
        ("timeo=soon", "needs a whole number"),
        ("timeo", "needs a whole number"),
        ("vers=2", "vers=3, vers=4"),
        ("vers=3,nfsvers=4.1", "one version"),
    ],
)
def test_a_wrong_mount_option_is_refused_with_the_choices(text, words):
    with pytest.raises(SetupError, match="--nfs-mount-options") as refusal:
        parse_mount_options(text)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("layout", "mounted"),
    [
        (Layout(), "vers=4.1"),
        (Layout(nfs=NfsMount(3, ("noac",))), "vers=3,noac"),
        (Layout(nfs=NfsMount(4, ("soft", "nfsvers=4.2", "timeo=20"))), "vers=4.2,soft,timeo=20"),
        (Layout(nfs=NfsMount(None, ("vers=3",))), "vers=3"),
        (Layout(volume=Volume.LOCAL_LOCKS, nfs=NfsMount(3)), "vers=3,local_lock=all"),
    ],
)
def test_the_version_is_the_users_or_else_the_scenarios(layout, mounted):
    assert (options_for(layout), conflict(layout.nfs)) == (mounted, None)


def test_a_scenario_of_the_other_version_skips(tmp_path):
    run = run_pytest(
        SUITES, tmp_path, "--topology=shared-nfs", "--requirement=NFS-3", "--nfs-mount-options=vers=3", "-n0"
    )
    assert run.scenario()["verdict"] == "skipped"
    assert "needs NFSv4" in run.scenario()["reason"]


def test_local_locks_are_not_promised_on_nfsv4():
    assert "nfs_version=3" in why_no_nfs(Layout(volume=Volume.LOCAL_LOCKS))


def test_mount_options_need_the_topology(tmp_path):
    run = run_pytest(SUITES, tmp_path, "--nfs-mount-options=noac")
    assert (run.code, run.output.strip()) == (4, "ERROR: --nfs-mount-options needs --topology=shared-nfs")


def test_a_brokers_own_image_is_refused():
    with pytest.raises(SetupError, match="folder and a platform"):
        nfs_recipe(Software(Platform.SHELL, image="mine"))
