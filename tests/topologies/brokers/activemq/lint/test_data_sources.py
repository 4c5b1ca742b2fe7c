"""Socket time-outs, as each driver names and counts them."""

import pytest

from onemaster.topologies.brokers.activemq.xml.reader import parse_config

MYSQL = "jdbc:mysql://db.invalid/mq"
POSTGRESQL = "jdbc:postgresql://db.invalid/mq"
ORACLE = "jdbc:oracle:thin:@db.invalid:1521:mq"


def timeout(xml, url, properties="", beside=""):
    text = xml.lease(url=url, beside=beside).replace("</bean>", f"{properties}</bean>", 1)
    return parse_config("a.xml", text, {"zero": "0"}).locking.locker.value.database.socket_timeout


@pytest.mark.parametrize(
    ("url", "milliseconds"),
    [
        (f"{MYSQL}?useSSL=false&amp;socketTimeout=3000", 3000),
        (f"{MYSQL}?socketTimeout=0", 0),
        (f"{MYSQL}?socketTimeout=", 0),
        (f"{MYSQL}?socketTimeout=${{zero}}", 0),
        (f"{MYSQL}?socketTimeout=${{unknown}}", None),
        (f"{MYSQL}?connectTimeout=3000", 0),
        (f"{MYSQL}?sessionVariables=net_read_timeout=3", 0),
        (f"{POSTGRESQL}?socketTimeout=3", 3000),
        (f"{POSTGRESQL}?sockettimeout=3", 0),
        ("jdbc:aws-wrapper:postgresql://db.invalid/mq?socketTimeout=3", 3000),
        ("jdbc:sqlserver://db.invalid;SocketTimeout=3000", 3000),
        ("jdbc:jtds:sqlserver://db.invalid/mq;socketTimeout=3", 3000),
        ("jdbc:db2://db.invalid:50000/mq:blockingReadConnectionTimeout=3;", 3000),
        (f"{ORACLE}?socketTimeout=3000", 0),
        ("jdbc:other://db.invalid/mq?socketTimeout=3", None),
    ],
)
def test_in_the_url(xml, url, milliseconds):
    assert timeout(xml, url) == milliseconds


@pytest.mark.parametrize(
    ("url", "name", "content", "milliseconds"),
    [
        (ORACLE, "connectionProperties", "<value>a=b;oracle.jdbc.ReadTimeout=3000</value>", 3000),
        (POSTGRESQL, "dataSourceProperties", '<props><prop key="socketTimeout">3</prop></props>', 3000),
        (MYSQL, "properties", '<map><entry key="socketTimeout" value="3000"/></map>', 3000),
        (MYSQL, "dataSourceProperties", '<ref bean="options"/>', 7000),
        (MYSQL, "socketTimeout", "<value>3000</value>", 3000),
        (f"{MYSQL}?socketTimeout=3000", "connectionProperties", "<value>socketTimeout=0</value>", 0),
        ("${url}?socketTimeout=3", "driverClassName", "<value>org.postgresql.Driver</value>", 3000),
        (MYSQL, "defaultQueryTimeout", "<value>3</value>", 0),
        (MYSQL, "connectionTimeout", "<value>3000</value>", 0),
    ],
)
def test_in_the_pool(xml, url, name, content, milliseconds):
    options = '<properties id="options"><prop key="socketTimeout">7000</prop></properties>'
    assert timeout(xml, url, f'<property name="{name}">{content}</property>', options) == milliseconds


def test_a_query_time_out_does_not_end_a_call_on_a_dead_link(lint, xml):
    adapter = 'lockKeepAlivePeriod="5000" queryTimeout="3"'
    assert "No socket time-out" in lint(xml.lease(adapter, f'{xml.LOCKER} queryTimeout="3"', url=MYSQL)).notes


def test_a_time_out_that_outlasts_the_lease_is_noted(lint, xml):
    assert "counts seconds" in lint(xml.lease(url=f"{POSTGRESQL}?socketTimeout=3000")).notes
    assert "5000 ms to spare" in lint(xml.lease(url=f"{MYSQL}?socketTimeout=5001")).notes
    assert lint(xml.lease(url=f"{MYSQL}?socketTimeout=5000")).notes == ""


@pytest.mark.parametrize("url", [MYSQL, POSTGRESQL, ORACLE])
def test_the_option_that_the_note_gives_clears_it(lint, xml, url):
    option = lint(xml.lease(url=url)).notes.rpartition("Give the driver ")[2].removesuffix(".")
    assert "=" in option
    assert lint(xml.lease(url=f"{url}?{option}")).notes == ""
