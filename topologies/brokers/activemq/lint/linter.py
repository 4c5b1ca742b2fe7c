"""Runs every rule over the nodes of one group."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from onemaster.topologies.brokers.activemq.lint import leases, locks, mending, scheduler, storage
from onemaster.topologies.brokers.activemq.lint.findings import LintFinding, Mistake, Node, Rule, Severity
from onemaster.topologies.brokers.activemq.xml.model import BrokerConfig, Doubt, Note, Undecided

UNDECIDED = "undecided"
RULES = (
    Rule("lease-lapses", "LEASE-4", (leases.lapses,)),
    Rule("lease-shared-identity", "LEASE-5", (leases.has_stock_identity,), (leases.shares_identity,)),
    Rule("lease-without-handler", "DB-3", (leases.ignores_failed_renewal,)),
    Rule("lease-local-clock", "LEASE-3", (leases.trusts_local_clock,)),
    Rule("lease-uncommitted", "ROLE-1", (leases.is_never_committed,)),
    Rule("row-lock", "DB-1", (locks.is_a_row_lock,), mended=mending.with_a_lease),
    Rule("row-lock-stops-vacuum", "DB-1", (locks.stops_vacuum,), mended=mending.with_a_lease),
    Rule("file-lock-unchecked", "FILE-1", (locks.is_never_rechecked,)),
    Rule("file-lock-outside-store", "ROLE-1", (locks.is_outside_the_store,), mended=mending.with_a_lease),
    Rule(
        "file-store-database-lock",
        "DB-3",
        (locks.guards_files_from_a_database,),
        mended=mending.with_a_file_lock,
    ),
    Rule("locking-off", "ROLE-1", (locks.is_off,), mended=mending.with_locking),
    Rule("lock-unshared", "ROLE-1", (locks.is_in_another_database,), (storage.locks_differ,)),
    Rule("slave-gives-up", "FAIL-1", (locks.slave_gives_up,)),
    Rule(
        "store-unshared", "FAIL-1", (storage.looks_local, storage.index_looks_local), (storage.stores_differ,)
    ),
    Rule("scheduler-unshared", "FILE-4", (scheduler.looks_private,), (scheduler.differs,)),
    Rule("deletes-on-startup", "FAIL-1", (storage.deletes_on_startup, scheduler.is_purged)),
    Rule("sync-off", "MSG-7", (storage.does_not_sync,)),
    Rule("persistence-off", "FAIL-1", (storage.is_not_persistent,), mended=mending.with_persistence),
    Rule(
        "pure-master-slave", "PURE-9", (locks.replicates_without_arbiter,), mended=mending.without_replication
    ),
)


@dataclass(frozen=True)
class Report:
    findings: list[LintFinding]
    notes: list[Note]

    @property
    def verdict(self) -> str:
        """A proven mistake outranks a doubt."""
        severities = {finding.severity for finding in self.findings}
        if Severity.ERROR in severities:
            return "fail"
        return "inconclusive" if Severity.INCONCLUSIVE in severities else "pass"


def lint(configs: Sequence[BrokerConfig]) -> Report:
    report = _judge(configs)
    findings = report.findings
    for rule in RULES:
        if rule.mended and (files := {each.file for each in findings if each.rule == rule.name}):
            mended = [rule.mended(each) if each.file in files else each for each in configs]
            woken = _woken(mended, report.findings) if mended != list(configs) else []
            findings = [
                _completed(each, woken, files) if each.rule == rule.name else each for each in findings
            ]
    return Report(findings, report.notes)


def _woken(mended: Sequence[BrokerConfig], before: list[LintFinding]) -> list[LintFinding]:
    told = {(each.file, each.rule) for each in before}
    return [each for each in lint(mended).findings if (each.file, each.rule) not in told]


def _completed(finding: LintFinding, woken: list[LintFinding], files_with_it: set[str]) -> LintFinding:
    needed = [each for each in woken if each.file == finding.file or each.file not in files_with_it]
    spans_files = any(each.file != finding.file for each in needed)
    steps = (f"In {each.file}: {each.fix}" if spans_files else each.fix for each in needed)
    return replace(finding, fix=" ".join(dict.fromkeys((finding.fix, *steps))))


def _judge(configs: Sequence[BrokerConfig]) -> Report:
    findings: list[LintFinding] = []
    notes: list[Note] = []
    held_up: dict[Doubt, list[Rule]] = defaultdict(list)
    for position, config in enumerate(configs):
        node = Node(config, configs[:position], configs[position + 1 :])
        notes += (*config.notes, *leases.unseen_timeout(config), *leases.resumes_after_an_outage(config))
        notes += leases.coarse_database_clock(config)
        notes += (*storage.unseen_places(node), *scheduler.unseen_mount(config))
        for rule in RULES:
            for mistakes in _trials(rule, node):
                try:
                    for mistake in mistakes:
                        findings.append(_finding(config, rule, mistake))
                except Undecided as undecided:
                    held_up[undecided.doubt].append(rule)
    findings += (_undecided(doubt, rules) for doubt, rules in held_up.items())
    files = [config.file for config in configs]
    # A file given twice stands for two nodes, but its own mistakes are told once.
    return Report(
        sorted(dict.fromkeys(findings), key=lambda each: (files.index(each.file), each.line)),
        sorted(dict.fromkeys(notes), key=lambda each: (files.index(each.file), each.line)),
    )


def _trials(rule: Rule, node: Node) -> list[Iterator[Mistake]]:
    """Apart from one another, so that a doubt in one hides nothing in the rest."""
    alone = [check(node) for check in rule.checks]
    return alone + [compare(node.config, peer) for compare in rule.comparisons for peer in node.earlier]


def _finding(config: BrokerConfig, rule: Rule, mistake: Mistake) -> LintFinding:
    requirement = mistake.requirement or rule.requirement
    return LintFinding(
        config.file, mistake.line, rule.name, mistake.severity, requirement, mistake.message, mistake.fix
    )


def _undecided(doubt: Doubt, rules: list[Rule]) -> LintFinding:
    names = ", ".join(dict.fromkeys(rule.name for rule in rules))
    message = f"Not judged, because {doubt.reason}: {names}."
    return LintFinding(
        doubt.file, doubt.line, UNDECIDED, Severity.INCONCLUSIVE, rules[0].requirement, message, doubt.fix
    )
