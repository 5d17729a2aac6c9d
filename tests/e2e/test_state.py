"""A few edits of a stateful job, on the real operator. test_updates.py has them all."""

from support.counted import Counted
from support.operated import counter


def test_a_job_has_the_state_that_was_planned_and_a_denied_edit_would_lose_it(site):
    site.start_operator()
    site.install_webhook()
    job = Counted(site, counter("orders"))

    job.step({}, "create", "empty")
    job.step({"job": {"allowNonRestoredState": False}}, "none", "kept")
    job.step({"restartNonce": 1}, "restart", "savepoint")
    job.step({"restartNonce": 2, "job": {"upgradeMode": None}}, "restart", "empty", denied_by="change/mode-dropped")
    job.step({"job": {"upgradeMode": "savepoint"}}, "none", "kept")
    job.delete_with_a_warning()
