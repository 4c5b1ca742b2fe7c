import json
from dataclasses import dataclass

import pytest

from onemaster.cli.main import main

TEMPLATE = """\
<beans xmlns="http://www.springframework.org/schema/beans" xmlns:p="http://www.springframework.org/schema/p">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>
  <broker xmlns="http://activemq.apache.org/schema/core" {broker}>
    <persistenceAdapter>
      {store}
    </persistenceAdapter>
    {inside}
  </broker>
  {beside}
</beans>
"""


class Xml:
    """Writes configurations that are sound unless an argument spoils them."""

    HANDLER = (
        "<ioExceptionHandler>"
        '<leaseLockerIOExceptionHandler stopStartConnectors="false"/>'
        "</ioExceptionHandler>"
    )
    LOCKER = 'lockAcquireSleepInterval="10000" maxAllowableDiffFromDBTime="1000"'

    def broker(self, store, broker='brokerName="a"', inside="", beside=""):
        return TEMPLATE.format(store=store, broker=broker, inside=inside, beside=beside)

    def kahadb(self, adapter='lockKeepAlivePeriod="2000"', nested="", directory="/mnt/mq/kahadb", **rest):
        return self.broker(f'<kahaDB directory="{directory}" {adapter}>{nested}</kahaDB>', **rest)

    def jdbc(
        self, adapter="", nested="", url="jdbc:mysql://db.invalid/mq?socketTimeout=3000", beside="", **rest
    ):
        source = (
            f'<bean id="ds" class="example.Pool"><property name="url" value="{url}"/>'
            '<property name="password" value="hunter2"/></bean>'
        )
        store = f'<jdbcPersistenceAdapter dataSource="#ds" {adapter}>{nested}</jdbcPersistenceAdapter>'
        return self.broker(store, beside=source + beside, **rest)

    def lease(self, adapter='lockKeepAlivePeriod="5000"', locker=LOCKER, inside=HANDLER, nested="", **rest):
        nested = f"\n<locker><lease-database-locker {locker}/></locker>{nested}"
        return self.jdbc(adapter, nested, inside=inside, **rest)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def fired(self):
        return sorted(f"{each['severity']} {each['rule']}" for each in self.findings)

    @property
    def notes(self):
        return " ".join(each["message"] for each in self.json["notes"])


@pytest.fixture(scope="session")
def xml():
    return Xml()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(["lint", *words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def lint(tmp_path, command):
    """Saves each content as 1.xml, 2.xml and so on, and lints them together."""

    def run(*contents, options=(), as_json=True):
        names = [f"{number}.xml" for number in range(1, len(contents) + 1)]
        for name, content in zip(names, contents, strict=True):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command(*names, *options, *(["--json"] if as_json else []))

    return run
