"""Users' activemq.xml files, for tests of --broker-config."""

KAHADB = '<kahaDB directory="/mnt/shared/kahadb" {}/>'
LEASE = """<jdbcPersistenceAdapter dataSource="#db" {}>
  <locker><lease-database-locker {}/></locker>
</jdbcPersistenceAdapter>"""
DATA_SOURCE = """<bean id="db" class="org.apache.commons.dbcp2.BasicDataSource">
  <property name="url" value="{}"/>
  <property name="password" value="hunter2"/>
</bean>"""


def write_config(folder, adapter, *, broker='brokerName="amq"', inside="", beside="", name="activemq.xml"):
    path = folder / name
    path.write_text(f"""<beans xmlns="http://www.springframework.org/schema/beans">
<broker xmlns="http://activemq.apache.org/schema/core" {broker}>
<persistenceAdapter>{adapter}</persistenceAdapter>
{inside}
</broker>
{beside}
</beans>
""")
    return path
