"""The command that runs one node."""

from pathlib import Path
from urllib.parse import quote

from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.brokers.activemq.driver.jvm import LIGHT_FLAGS

_LINE = "%d{yyyy-MM-dd HH:mm:ss.SSS} | %-5p | %m | %c{1} | %t%n"
_LOG4J = f"""log4j.rootLogger=INFO, out
log4j.logger.org.springframework=WARN
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern={_LINE}
"""
_LOG4J2 = f"""rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern={_LINE}
"""


def java_arguments(installation: Installation, folder: Path, xml: str) -> list[str]:
    """Writes the node's files into `folder`, which is also all that it knows as its home."""
    config, logging = folder / "activemq.xml", folder / "logging.properties"
    config.write_text(xml, "utf-8")
    logging.write_text(_LOG4J2 if installation.logs_by_log4j2 else _LOG4J)
    logging_flag = "log4j2.configurationFile" if installation.logs_by_log4j2 else "log4j.configuration"
    return [
        "-Xmx256m",
        *LIGHT_FLAGS,
        *(f"-Dactivemq.{place}={folder}" for place in ("home", "base", "conf", "data")),
        f"-D{logging_flag}={logging.as_uri()}",
        *("-cp", installation.class_path),
        # 6.x takes file:// for a remote file. Checking against the schema would add a fifth to each start.
        *("org.apache.activemq.console.Main", "start", f"xbean:file:{quote(str(config))}?validate=false"),
    ]
