"""A node's files and command. It is `erl` and not the release's script, so that signals reach the broker."""

import json
import os
import shlex
from pathlib import Path

from onemaster.topologies.brokers.rabbitmq.installation import Installation
from onemaster.topologies.brokers.rabbitmq.settings import DUMP_PERIOD, PARTITION_HANDLING, mirror_policy
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings

# epmd would otherwise make itself a daemon, and outlive the run. Here it dies with its node.
_EPMD = "setpriv --pdeathsig KILL epmd &"
# Many nodes share the machine, so each gets one scheduler, which does not spin. The rest is the release's.
_ERL_FLAGS = (
    "-noinput -s rabbit boot -boot start_sasl -start_epmd false -setcookie onemaster +W w +pc unicode +B i "
    "+S 1:1 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none +Q 8192 +zdbbl 128000 "
    "-syslog logger [] -syslog syslog_error_logger false -kernel prevent_overlapping_partitions false"
)
# Erlang's own terms: rabbitmq.conf takes each node a second more to read.
_CONFIG = """[
{{kernel, [{{net_ticktime, {tick}}}, {{net_setuptime, {setup}}}]}},
{{mnesia, [{{dump_log_time_threshold, {dump}}}]}},
{{rabbit, [
  {{tcp_listeners, [{{"{client.host}", {client.port}}}]}},
  {{loopback_users, []}},
  {{cluster_nodes, {{[{nodes}], disc}}}},
  {{cluster_partition_handling, {handling}}},
  {{quorum_cluster_size, {size}}},
  {{server_properties, [{{'x-queue-type', "{kind}"}}]}},
  {{load_definitions, "definitions.json"}},
  {{log, [{{console, [{{enabled, true}}, {{level, info}}]}}, {{file, [{{file, false}}]}}]}}
]}}].
"""


def home_of(plan: NodePlan) -> Path:
    """It exists from the node's first start on."""
    return plan.private_folder / "node"


def node_name(host: str) -> str:
    return f"rabbit@{host}"


def command(release: Installation, plan: NodePlan, settings: Settings) -> list[str]:
    assert plan.replication
    assert plan.data_folder
    folder, plugins = home_of(plan), home_of(plan) / "core"
    is_replaced = folder.exists() and not any(plan.data_folder.iterdir())
    if not folder.exists():
        _link_the_core(release, plugins)
    for name, text in _files(plan, settings).items():
        (folder / name).write_text(text, "utf-8")
    environment = {
        "PATH": os.pathsep.join([str(release.erlang), os.environ.get("PATH", os.defpath)]),
        "HOME": folder,
        "LANG": "C.UTF-8",
        "ERL_LIBS": plugins,
        "ERL_INETRC": folder / "inetrc",
        "ERL_CRASH_DUMP_SECONDS": 0,
        "RABBITMQ_HOME": release.home,
        "RABBITMQ_PLUGINS_DIR": plugins,
        "RABBITMQ_NODENAME": node_name(plan.replication.host),
        "RABBITMQ_USE_LONGNAME": "true",
        "RABBITMQ_DIST_PORT": plan.replication.port,
        "RABBITMQ_MNESIA_BASE": plan.data_folder,
        "RABBITMQ_PID_FILE": folder / "pid",
        "RABBITMQ_PLUGINS_EXPAND_DIR": folder / "plugins",
        "RABBITMQ_LOG_BASE": folder,
        "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.config",
        "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "enabled_plugins",
        # There are none, and so the machine's own are not read.
        "RABBITMQ_CONF_ENV_FILE": folder / "rabbitmq-env.conf",
        "RABBITMQ_ADVANCED_CONFIG_FILE": folder / "advanced.config",
    }
    variables = (f"{name}={value}" for name, value in environment.items())
    steps = [_EPMD, *([_forgetting(release, plan)] if is_replaced else []), 'exec erl "$@"']
    shell = ["sh", "-c", "\n".join(steps), "sh"]
    unset = (f"--unset={name}" for name in os.environ if name.startswith(("RABBITMQ_", "ERL_", "NOTIFY_")))
    return ["env", *unset, f"--chdir={folder}", *variables, *shell, *_ERL_FLAGS.split()]


def _link_the_core(release: Installation, folder: Path) -> None:
    """A node reads every plug-in that it can see, although none is enabled."""
    folder.mkdir(parents=True)
    for each in (release.home / "plugins").iterdir():
        if each.name.startswith("rabbitmq_prelaunch") or not each.name.startswith("rabbitmq_"):
            (folder / each.name).symlink_to(each)


def _forgetting(release: Installation, plan: NodePlan) -> str:
    """What an operator must do for a node that has lost its disk, or it starts as a cluster of its own."""
    assert plan.replication
    own = plan.replication.host
    control = ["env", f"ERL_FLAGS=-name control@{own} -start_epmd false -setcookie onemaster", "escript"]
    control += [str(release.home / "escript/rabbitmqctl"), "--longnames", "--node"]
    return " || ".join(
        shlex.join([*control, node_name(other.host), "forget_cluster_node", node_name(own)])
        for other in plan.members.values()
    )


def _files(plan: NodePlan, settings: Settings) -> dict[str, str]:
    hosts = sorted(each.host for each in (plan.replication, *plan.members.values()) if each)
    mirrored, tick = settings["queue"] == "mirrored", int(float(settings["net_ticktime"]))
    policy = {
        "name": "mirror-all",
        "pattern": "",
        "apply-to": "queues",
        "definition": mirror_policy(settings),
    }
    definitions = {
        "vhosts": [{"name": "/"}],
        "users": [{"name": "guest", "password": "guest", "tags": ""}],
        "permissions": [{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
        "policies": [policy | {"vhost": "/"}] if mirrored else [],
    }
    return {
        "rabbitmq.config": _CONFIG.format(
            tick=tick,
            dump=int(float(settings[DUMP_PERIOD])),
            setup=min(7, max(2, tick // 2)),  # 7 s is Erlang's default, beside a tick time of 60 s
            client=plan.client,
            nodes=", ".join(f"'{node_name(host)}'" for host in hosts),
            handling=settings[PARTITION_HANDLING],
            size=len(hosts),
            kind="classic" if mirrored else "quorum",
        ),
        "definitions.json": json.dumps(definitions),
        "enabled_plugins": "[].\n",
        "inetrc": "{lookup, [file]}.\n",
    }
