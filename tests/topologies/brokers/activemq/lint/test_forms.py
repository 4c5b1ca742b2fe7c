"""The ways to write one configuration."""

import codecs

import pytest

from onemaster.topologies.brokers.activemq.xml.reader import parse_config

PREFIXED = """\
<?xml version="1.0" encoding="UTF-8"?>
<!-- <broker deleteAllMessagesOnStartup="true"/>, café -->
<s:beans xmlns:s="http://www.springframework.org/schema/beans" xmlns:q="http://activemq.apache.org/schema/core">
  <q:broker brokerName="zürich" xmlns:unused="urn:x"
      note='a > b, and a = "c"
            on two lines'
      deleteAllMessagesOnStartup = " true ">
    <q:persistenceAdapter>
      <q:kahaDB directory="/mnt/é"
                lockKeepAlivePeriod="0"/>
    </q:persistenceAdapter>
  </q:broker>
</s:beans>
"""

SPRING = """\
<beans xmlns="http://www.springframework.org/schema/beans" xmlns:p="http://www.springframework.org/schema/p">
  <bean id="broker" class="org.apache.activemq.broker.BrokerService" p:broker-name="a">
    <property name="persistenceAdapter"><ref bean="nickname"/></property>
    <property name="ioExceptionHandler">
      <bean class="org.apache.activemq.util.LeaseLockerIOExceptionHandler"/>
    </property>
  </bean>
  <alias name="store" alias="nickname"/>
  <bean id="base" abstract="true" class="org.apache.activemq.store.jdbc.JDBCPersistenceAdapter">
    <property name="lockKeepAlivePeriod" value="1"/>
    <property name="dataSource" ref="elsewhere"/>
  </bean>
  <bean name="store,other" parent="base" p:locker-ref="lease">
    <property name="lockKeepAlivePeriod">
      <value> 7000 </value>
    </property>
  </bean>
  <bean id="lease" class="org.apache.activemq.store.jdbc.LeaseDatabaseLocker"
        p:lockAcquireSleepInterval="6000" p:maxAllowableDiffFromDBTime="500"/>
</beans>
"""

BLUEPRINT = """\
<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0"
           xmlns:cm="http://aries.apache.org/blueprint/xmlns/blueprint-cm/v1.1.0">
  <cm:property-placeholder persistent-id="mq">
    <cm:default-properties><cm:property name="period" value="0"/></cm:default-properties>
  </cm:property-placeholder>
  <broker xmlns="http://activemq.apache.org/schema/core">
    <persistenceAdapter><ref component-id="store"/></persistenceAdapter>
  </broker>
  <bean id="store" class="org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter">
    <property name="directory" value="${folder:-/mnt/mq}"/>
    <property name="lockKeepAlivePeriod" value="${period}"/>
  </bean>
</blueprint>
"""


def places(outcome):
    return [(each["line"], each["rule"]) for each in outcome.findings]


def declaring(encoding):
    return PREFIXED.replace("UTF-8", encoding)


SAVED = {
    "plain": PREFIXED.encode(),
    "mark": PREFIXED.encode("utf-8-sig"),
    "CRLF": PREFIXED.replace("\n", "\r\n").encode(),
    "CR": PREFIXED.replace("\n", "\r").encode(),
    "UTF-16": declaring("UTF-16").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + declaring("UTF-16").encode("utf-16-be"),
    "UTF-16 with no mark": declaring("UTF-16").encode("utf-16-le"),
    "UTF-16 that says UTF-8": PREFIXED.encode("utf-16"),
    "UTF-8 that says UTF-16": declaring("UTF-16").encode(),
    "UTF-32": declaring("UTF-32").encode("utf-32"),
    "Latin-1": declaring("ISO-8859-1").encode("latin-1"),
    "ANSI that says UTF-8": PREFIXED.encode("cp1252"),
    "GB18030": declaring("GB18030").encode("gb18030"),
    "indented declaration": b"  " + PREFIXED.encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_each_finding_has_its_attributes_line_however_the_file_was_saved(lint, xml, content):
    assert places(lint(content)) == [(7, "deletes-on-startup"), (10, "file-lock-unchecked")]
    assert "error store-unshared" not in lint(content, xml.kahadb(directory="/mnt/é")).fired


def test_spring_beans(lint):
    outcome = lint(SPRING)
    assert places(outcome) == [(15, "lease-lapses")]
    assert "=7000 is not below lockAcquireSleepInterval=6000" in outcome.findings[0]["message"]
    assert lint(SPRING.replace("7000", "3000")).fired == []


def test_blueprint(lint):
    assert places(lint(BLUEPRINT)) == [(11, "file-lock-unchecked")]
    assert lint(BLUEPRINT, options=["--define", "period=2000"]).fired == []


def test_locker_set_before_the_directory_locks_elsewhere(lint, xml):
    def with_properties(*properties):
        kind = "org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter"
        bean = f'<bean class="{kind}" p:lockKeepAlivePeriod="9">'
        return lint(xml.broker(bean + "".join(properties) + "</bean>")).fired

    locker = '<property name="locker"><bean class="org.apache.activemq.store.SharedFileLocker"/></property>'
    directory = '<property name="directory" value="/mnt/mq"/>'
    assert with_properties(locker, directory) == ["error file-lock-outside-store"]
    assert with_properties(directory, locker) == []


def test_unwrapped_locker_is_read_and_noted(lint, xml):
    outcome = lint(xml.jdbc("", f"<lease-database-locker {xml.LOCKER}/>", inside=xml.HANDLER))
    assert outcome.fired == ["error lease-lapses"]
    assert "<locker>" in outcome.notes


def test_keep_alive_on_the_locker_does_not_count(lint, xml):
    outcome = lint(xml.lease("", f'{xml.LOCKER} lockKeepAlivePeriod="5000"'))
    assert outcome.fired == ["error lease-lapses"]
    assert "belongs on <jdbcPersistenceAdapter>" in outcome.notes


@pytest.mark.parametrize(("name", "fired"), [("locker", ["error lease-lapses"]), ("databaseLocker", [])])
def test_adapters_interval_counts_only_if_set_after_the_locker(lint, xml, name, fired):
    locker = f'<lease-database-locker xmlns="http://activemq.apache.org/schema/core" id="l" {xml.LOCKER}/>'
    adapter = f'{name}="#l" lockAcquireSleepInterval="60000"'
    assert lint(xml.jdbc(adapter, beside=locker, inside=xml.HANDLER)).fired == fired


def test_broker_as_the_root(lint):
    assert lint('<broker dataDirectory="/mnt"/>').fired == ["error file-lock-unchecked"]


@pytest.mark.parametrize(
    ("build", "topology"),
    [
        (lambda x: x.kahadb(), "shared-file"),
        (lambda x: x.jdbc(), "db-lock"),
        (lambda x: x.lease(), "lease-db"),
        (lambda x: x.kahadb(broker='masterConnectorURI="tcp://m.invalid:1"'), "pure-master-slave"),
        (lambda x: x.kahadb(nested="<locker><lease-database-locker/></locker>"), None),
        (lambda x: x.kahadb('useLock="false"'), None),
        (lambda x: x.broker("<replicatedLevelDB/>"), None),
    ],
)
def test_topology(lint, xml, build, topology):
    assert lint(build(xml)).json["nodes"] == [{"file": "1.xml", "topology": topology}]


def test_model_tells_given_values_from_defaults(xml):
    locking = parse_config("a.xml", xml.lease("", 'lockAcquireSleepInterval="0x10"'), {}).locking
    period, interval = locking.keep_alive, locking.locker.value.interval
    assert (period.value, period.given, period.line) == (30000, False, 5)
    assert (interval.value, interval.given, interval.line) == (16, True, 6)
