"""The real operator in the middle of an upgrade, while no replica of the webhook answers."""

from support import upstream
from support.kube import eventually
from support.operated import Operated, counter


def test_a_standalone_savepoint_upgrade_finishes_with_its_state(site):
    site.start_operator()
    site.install_webhook()
    deployment = counter("orders")
    deployment["spec"]["mode"] = "standalone"
    site.jobs.apply(deployment)
    job = Operated(site.jobs, "orders")
    job.await_running()
    assert job.resumed_at() == 0
    job.await_checkpoint()
    old_pods = job.lives().keys()

    # The operator is held back, so that every step of the upgrade falls in the outage.
    site.operator.stop()
    deployment["spec"]["restartNonce"] = 1
    site.jobs.apply(deployment)
    site.webhook.scale(0)
    eventually("every replica to be gone", lambda: not site.webhook.pods())
    site.operator.start()

    job.await_running()
    assert not job.lives().keys() & old_pods
    restored = job.checkpoints()["latest"]["restored"]
    assert restored["is_savepoint"]
    count = job.resumed_at()
    print(f"resumed at {count}")
    assert count > 0
    if upstream.is_at_least("1.10.0"):
        (snapshot,) = site.jobs.items("flinkstatesnapshots")
        assert snapshot["spec"]["savepoint"]["path"] == restored["external_path"]
    assert "failed calling webhook" in site.jobs.refusal(counter("new"))
