"""Whatever the input, the answer is a report or a `ConfigError`."""

from contextlib import suppress
from xml.sax.saxutils import quoteattr

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onemaster.core.errors import SetupError
from onemaster.core.text import read_text
from onemaster.topologies.brokers.activemq.lint.linter import lint
from onemaster.topologies.brokers.activemq.xml.reader import parse_config
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)

TAGS = (
    "persistenceAdapter kahaDB mKahaDB jdbcPersistenceAdapter locker lease-database-locker "
    "shared-file-locker database-locker filteredPersistenceAdapters filteredKahaDB "
    "ioExceptionHandler defaultIOExceptionHandler "
    "statements bean property ref list value null alias services masterConnector jobSchedulerStore dataSource"
)
ATTRIBUTES = (
    "id name bean parent ref value class alias lockKeepAlivePeriod lockAcquireSleepInterval useLock "
    "directory locker dataSource leaseHolderId statements tablePrefix perDestination stopOnError "
    "lockDataSource indexDirectory key url autoCommit"
)
VALUES = st.sampled_from(
    ["0", "1", "1", "a", "#a", "#null", "${a}", "${a:1}", "#{a}", "", "locker", "directory"]
)


def element(children):
    return st.builds(
        lambda tag, attributes, inner: (
            f"<{tag} {' '.join(f'{name}={quoteattr(text)}' for name, text in attributes.items())}>\n"
            f"{''.join(inner)}</{tag}>"
        ),
        st.sampled_from(TAGS.split()),
        st.dictionaries(st.sampled_from(ATTRIBUTES.split()), VALUES, max_size=3),
        children,
    )


TREES = st.recursive(element(st.just([])), lambda inner: element(st.lists(inner, max_size=3)), max_leaves=5)


def judge(*texts, values=None):
    try:
        configs = [parse_config(f"{n}", text, values or {}) for n, text in enumerate(texts)]
    except ConfigError as error:
        refusal = str(error)
    else:
        report = lint(configs)
        for finding in report.findings:
            assert 1 <= finding.line <= texts[int(finding.file)].count("\n") + 1
        return report.verdict
    assert refusal[1] == ":"
    return "refused"


@seeded
@given(TREES, TREES, TREES)
def test_any_beans(xml, nested, inside, beside):
    judge(xml.jdbc("", nested, inside=inside, beside=beside), xml.lease())
    judge(xml.kahadb(nested=nested, beside=beside), xml.broker(inside, 'schedulerSupport="true"', nested))


@seeded
@given(st.integers(0, 900), st.integers(0, 8), st.binary(max_size=6), st.sampled_from(["utf-8", "utf-16"]))
def test_damaged_bytes(xml, tmp_path, start, length, noise, encoding):
    data = xml.lease().encode(encoding)
    (tmp_path / "0").write_bytes(data[:start] + noise + data[start + length :])
    with suppress(SetupError):
        judge(read_text(tmp_path / "0"))


PIECES = st.lists(st.sampled_from(["${", "${a}", "${b", "}", "{", ":", "a", "1", "0", " "]), max_size=8).map(
    "".join
)


@seeded
@given(PIECES, PIECES)
def test_placeholder_passes_only_as_a_positive_number(xml, text, value):
    if judge(xml.kahadb(f'lockKeepAlivePeriod="{text}"'), values={"a": value}) == "pass":
        assert "1" in text + value


URL_PIECES = st.sampled_from(
    [
        "jdbc:",
        "mysql:",
        "postgresql:",
        "db2:",
        "//",
        "?",
        ";",
        "&amp;",
        "=",
        ":",
        "%",
        "${a}",
        "socketTimeout",
        "options",
        "wait_timeout",
        "0",
        "7",
        "٣",
        "min",
    ]
)


@seeded
@given(st.lists(URL_PIECES, max_size=12).map("".join))
def test_no_url_spoils_a_sound_lease(xml, url):
    assert judge(xml.lease(url=url)) == "pass"


@seeded
@given(st.integers(-2, 40), st.integers(-2, 40))
def test_lease_fails_exactly_when_it_is_not_renewed_in_time(xml, period, lease):
    config = xml.lease(f'lockKeepAlivePeriod="{period}"', f'lockAcquireSleepInterval="{lease}"')
    assert judge(config) == ("pass" if 0 < period < lease else "fail")
