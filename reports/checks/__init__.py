"""The checks: pure functions from a history to findings. docs/checks.md says what each proves."""

from onemaster.core.plugins import Registry
from onemaster.reports.checks.clients import ack_is_final, rollback_is_true, times_out
from onemaster.reports.checks.dead_letters import dead_letters
from onemaster.reports.checks.lifecycle import exits, names_unsafe_settings
from onemaster.reports.checks.mastership import single_claim, single_master
from onemaster.reports.checks.messages import (
    headers_intact,
    intact,
    no_duplicates,
    no_loss,
    no_phantoms,
    not_early,
    ordered,
)
from onemaster.reports.checks.roles import (
    keeps_role,
    role_reported,
    slave_closed,
    steps_down,
    takes_over,
    withholds_receipts,
)
from onemaster.reports.checks.subscriptions import only_while_subscribed
from onemaster.reports.checks.transactions import atomic_transactions

__all__ = [
    "CHECKS",
    "ack_is_final",
    "atomic_transactions",
    "dead_letters",
    "exits",
    "headers_intact",
    "intact",
    "keeps_role",
    "names_unsafe_settings",
    "no_duplicates",
    "no_loss",
    "no_phantoms",
    "not_early",
    "only_while_subscribed",
    "ordered",
    "role_reported",
    "rollback_is_true",
    "single_claim",
    "single_master",
    "slave_closed",
    "steps_down",
    "takes_over",
    "times_out",
    "withholds_receipts",
]

CHECKS = Registry(
    "checks",
    lambda: (
        single_master,
        no_loss,
        no_duplicates,
        no_phantoms,
        intact,
        headers_intact,
        ordered,
        atomic_transactions,
        not_early,
        dead_letters,
        only_while_subscribed,
        takes_over,
        keeps_role,
        steps_down,
        slave_closed,
        withholds_receipts,
        role_reported,
        single_claim,
        exits,
        names_unsafe_settings,
        rollback_is_true,
        ack_is_final,
        times_out,
    ),
)
