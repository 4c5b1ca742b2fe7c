import pytest

from support.activemq_files import KAHADB, write_config
from support.suite_runs import SUITES, run_pytest


@pytest.mark.usefixtures("activemq")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--activemq-home=.", ["--activemq-home", "no jars in a lib folder"]),
        ("--broker=reference --activemq-home=.", ["only for --broker=activemq"]),
        ("--broker=activemq --mutant=no-fsync", ["--mutant is only for --broker=reference"]),
        ("--broker=activemq --topology=pure-master-slave", ["left ActiveMQ in 5.8"]),
        ("--broker=activemq --broker-set=directory=/x", ["'directory' is not a setting", "leaseHolderId"]),
        ("--broker=activemq --broker-set=brokerName=#{1+1}", ["brokerName must be letters"]),
        ("--broker=activemq --broker-set=lockKeepAlivePeriod=5s", ["a whole number of milliseconds"]),
        ("--broker-config=absent.xml", ["absent.xml", "No such file"]),
        ("--broker-config=activemq.xml --topology=db-lock", ["no db-lock", "shared-file, shared-nfs"]),
    ],
)
def test_a_wrong_option_gets_one_message_before_anything_starts(tmp_path, options, words):
    write_config(tmp_path, KAHADB.format(""))
    run = run_pytest(SUITES, tmp_path, *options.split())
    assert run.code == pytest.ExitCode.USAGE_ERROR
    (message,) = run.output.strip().splitlines()
    assert all(word in message for word in words), message
    assert not run.folder.exists()
