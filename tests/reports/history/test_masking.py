import pytest

from onemaster.reports.history.masking import mask, secret_values
from support.report_runs import add_scenario, failover, store_run


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at mysql://app:s3cr%40t@db:3306/x failed", "at mysql://app:***@db:3306/x failed"),
        ("at mysql://app:s3@cret@db/x", "at mysql://app:***@db/x"),
        ("jdbc:mysql://db/x?user=a&password=s3cret", "jdbc:mysql://db/x?user=a&password=***"),
        ("replicationPassword = correct horse\nnext", "replicationPassword = ***\nnext"),
        ('{"password": "a \\" b", "port": 1}', '{"password": ***, "port": 1}'),
        ("passcode:s3cret", "passcode:***"),
        ('<property name="password" value="s3cret"/>', '<property name="password" value=***/>'),
        ("CREATE USER a IDENTIFIED BY 's3cret';", "CREATE USER a IDENTIFIED BY ***;"),
    ],
)
def test_a_password_is_known_by_what_precedes_it(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "stomp://127.0.0.1:61613",
        "Only a slave with the right password replicates",
        "pytest '--broker-set=password=***' --fault-seed=7",
    ],
)
def test_other_text_is_left(text):
    assert mask(text) == text


def test_a_known_password_is_masked_however_it_is_spelled():
    secrets = secret_values({"password": 'a "b"/é', "users": "ann:first-pw,bob:1", "brokerName": "ann"})

    assert mask('a "b"/é a%20%22b%22%2F%C3%A9 a \\"b\\"/\\u00e9', secrets) == "*** *** ***"
    assert mask("ann gave first-pw, and broker-1 got 1", secrets) == "ann gave ***, and broker-1 got ***"


def test_someone_elses_run_folder_is_masked_as_it_is_drawn(report, tmp_path):
    result = add_scenario(tmp_path, failover(lost=True), logs={"A": "opening mysql://app:s3cret@db/x\n"})
    result.reason = "A said: password=s3cret"
    _, output = report(store_run(tmp_path, result, settings={"password": "s3cret"}))

    page = (tmp_path / "report.html").read_text()
    assert "opening mysql://app:***@db/x" in page
    assert "s3cret" not in page + output + (tmp_path / "summary.md").read_text()
