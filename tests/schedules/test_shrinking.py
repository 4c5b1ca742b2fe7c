from onemaster.fixtures.schedules.schedule import Fault, Schedule
from onemaster.fixtures.schedules.shrinking import shrink
from onemaster.topologies.catalog import LEASE_DB

FOUND = Schedule(
    LEASE_DB,
    (Fault("kill", 0.5, 1), Fault("pause", 1, 4), Fault("store-cut", 2, 2), Fault("stop", 3, 1)),
    nodes=3,
    settings={"a": "1"},
)


def broker(fails):
    return lambda schedules, times: [
        times * bool(fails({f.kind: f for f in each.faults})) for each in schedules
    ]


def test_one_fault_is_kept_and_cut_to_what_still_works():
    shrunk = shrink(FOUND, broker(lambda faults: "pause" in faults and faults["pause"].lasts >= 1.5))
    assert (shrunk.schedule, shrunk.reproduced) == (Schedule(LEASE_DB, (Fault("pause", 0, 2),)), 5)


def test_faults_that_work_only_together_are_both_kept():
    shrunk = shrink(FOUND, broker(lambda faults: {"kill", "store-cut"} <= faults.keys()))
    assert [fault.kind for fault in shrunk.schedule.faults] == ["kill", "store-cut"]


def test_a_lucky_failure_does_not_win():
    def count(schedules, times):
        kinds = [{fault.kind for fault in each.faults} for each in schedules]
        return [times if "stop" in each else int("kill" in each and times == 1) for each in kinds]

    assert [fault.kind for fault in shrink(FOUND, count).schedule.faults] == ["stop"]


def test_a_failure_that_never_comes_again_is_kept_whole_and_says_so():
    shrunk = shrink(FOUND, broker(lambda faults: False))
    assert (shrunk.schedule, shrunk.reproduced) == (FOUND, 0)
