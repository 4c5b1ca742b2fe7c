"""Placeholders, and all else that one file does not tell. None of it may pass in silence."""

import pytest

PERIOD = 'lockKeepAlivePeriod="${k}"'
CUSTOM_HANDLER = '<ioExceptionHandler><bean class="example.Handler"/></ioExceptionHandler>'
TWICE = '<beans profile="a"><kahaDB id="s"/></beans><beans profile="b"><kahaDB id="s"/></beans>'

UNDECIDED = {
    "lease-lapses": lambda x: [x.lease(PERIOD)],
    "file-lock-unchecked": lambda x: [x.kahadb(PERIOD)],
    "locking-off": lambda x: [x.kahadb('lockKeepAlivePeriod="1" useLock="${lock}"')],
    "sync-off": lambda x: [x.kahadb('lockKeepAlivePeriod="1" journalDiskSyncStrategy="${sync}"')],
    "deletes-on-startup": lambda x: [x.kahadb(broker='deleteAllMessagesOnStartup="${wipe}"')],
    "persistence-off": lambda x: [x.kahadb(broker='persistent="${keep}"')],
    "lease-local-clock": lambda x: [x.lease(locker='maxAllowableDiffFromDBTime="${skew}"')],
    "lease-shared-identity": lambda x: [x.lease(broker='brokerName="${host}"')] * 2,
    "store-unshared": lambda x: [x.kahadb(directory="/mnt/${host}/kahadb")] * 2,
    "scheduler-unshared": lambda x: [x.lease(broker='brokerName="a" schedulerSupport="${jobs}"')],
    "scheduler-unshared by its folder": lambda x: [
        x.lease(broker='brokerName="a" schedulerSupport="true" schedulerDirectory="${jobs}"')
    ],
    "file-lock-unchecked by an expression": lambda x: [x.kahadb('lockKeepAlivePeriod="#{2 * 1000}"')],
    "file-lock-unchecked by an unknown name": lambda x: [x.kahadb('lockKeepAlivePeriod="${${env}.k:2000}"')],
    "file-lock-unchecked by an unknown default": lambda x: [x.kahadb('lockKeepAlivePeriod="${a:${b}}"')],
    "file-lock-unchecked by a cipher": lambda x: [x.kahadb('lockKeepAlivePeriod="ENC(abc)"')],
    "lease-without-handler by a custom one": lambda x: [x.lease(inside=CUSTOM_HANDLER)],
    "row-lock by a custom locker": lambda x: [x.jdbc("", '<locker><bean class="example.Locker"/></locker>')],
    "row-lock by an imported locker": lambda x: [x.jdbc('locker="#imported"')],
    "sync-off by another store": lambda x: [x.broker("<replicatedLevelDB/>")],
    "sync-off by profiles": lambda x: [x.broker('<ref bean="s"/>', beside=TWICE)],
    "sync-off by a factory": lambda x: [x.broker('<bean class="example.Stores" factory-method="make"/>')],
}


@pytest.mark.parametrize("case", UNDECIDED)
def test_unknown_that_decides_a_rule_is_inconclusive(lint, xml, case):
    outcome = lint(*UNDECIDED[case](xml))
    assert (set(outcome.fired), outcome.code) == ({"inconclusive undecided"}, 3)
    assert case.split()[0] in outcome.findings[0]["message"]


@pytest.mark.parametrize(
    "build",
    [
        lambda x: x.lease(url="${db.url}", broker='brokerName="${host}" dataDirectory="${activemq.data}"'),
        lambda x: x.lease('lockKeepAlivePeriod="5000" stopOnError="${stop}"'),
        lambda x: x.lease('lockKeepAlivePeriod="5000" stopOnError="true"', inside=CUSTOM_HANDLER),
        lambda x: x.kahadb(nested='<locker><shared-file-locker lockAcquireSleepInterval="${l}"/></locker>'),
        lambda x: x.kahadb(inside=CUSTOM_HANDLER),
    ],
)
def test_unknown_that_decides_nothing_passes(lint, xml, build):
    outcome = lint(build(xml))
    assert (outcome.fired, outcome.code) == ([], 0)


def test_unknown_places_are_noted(lint, xml):
    assert "${activemq.data}/kahadb" in lint(xml.kahadb(directory="${activemq.data}/kahadb")).notes
    assert "not compared" in lint(xml.lease(url="${url}"), xml.lease(broker='brokerName="b"')).notes


def test_error_outranks_a_doubt_and_both_are_told(lint, xml):
    outcome = lint(xml.kahadb(PERIOD, broker='deleteAllMessagesOnStartup="true"'))
    assert (outcome.fired, outcome.code) == (["error deletes-on-startup", "inconclusive undecided"], 1)
    assert "--define k=VALUE" in outcome.findings[1]["fix"]


@pytest.mark.parametrize(
    ("text", "definitions", "code"),
    [
        ("${k}", ["k=5000"], 0),
        ("${k}", ["k=10000"], 1),
        ("${k:5000}", [], 0),
        ("${k:5000}", ["k=20000"], 1),
        ("${k:-1}", [], 1),
        ("${a:${b:5000}}", [], 0),
        ("${a:${b:5000}}", ["b=0"], 1),
        ("${${env}.k}", ["env=live", "live.k= 5000 "], 0),
        ("${seconds}000", ["seconds=${five}", "five=5"], 0),
        ("${k}", ["k=0", "k=5000"], 0),
    ],
)
def test_placeholder_values(lint, xml, text, definitions, code):
    options = [f"--define={each}" for each in definitions]
    assert lint(xml.lease(f'lockKeepAlivePeriod="{text}"'), options=options).code == code


def test_default_is_noted_unless_overridden(lint, xml):
    config = xml.lease('lockKeepAlivePeriod="${k:5000}"')
    assert "default for ${k}" in lint(config).notes
    assert lint(config, options=["--define=k=4000"]).notes == ""


def test_missing_configurer_is_noted(lint, xml):
    config = xml.lease(PERIOD).replace("PropertyPlaceholderConfigurer", "Other")
    assert "no placeholder configurer" in lint(config, options=["--define=k=4000"]).notes


@pytest.mark.parametrize(
    "inner", ['<props><prop key="k">0</prop></props>', "<value>\n  j=1\n  k=0\n</value>"]
)
def test_values_inside_the_configurer(lint, xml, inner):
    bean = (
        f'<bean class="a.PropertyPlaceholderConfigurer"><property name="properties">{inner}</property></bean>'
    )
    assert lint(xml.kahadb(PERIOD, beside=bean)).fired == ["error file-lock-unchecked"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_properties_file_yields_to_define(lint, xml, tmp_path, encoding):
    (tmp_path / "mq.properties").write_bytes("k : 20\\\r\n  000 \r\n# é k=1\r\n".encode(encoding))
    options = ["--properties", "mq.properties"]
    assert "=20000" in lint(xml.lease(PERIOD), options=options).findings[0]["message"]
    assert lint(xml.lease(PERIOD), options=["--define=k=5000", *options]).code == 0


def test_values_for_each_node(lint, xml, tmp_path):
    pair = [xml.lease(broker='brokerName="${host}"')] * 2
    (tmp_path / "b.properties").write_text("host=b")
    assert lint(*pair, options=["--define=host=a"]).fired == ["error lease-shared-identity"]
    assert lint(*pair, options=["--define=2:host=b", "--define=host=a"]).code == 0
    assert lint(*pair, options=["--define=1:host=a", "--properties=2:b.properties"]).code == 0
    assert lint(*pair, options=["--define=1:host=a"]).code == 3
