"""Whether the stand-in for Flink hides a permission that the operator needs.

In these scenarios the operator acts on what Flink writes or answers. They run here in real pods, on the printed Roles.
"""

from pathlib import Path

import pytest

from oracle import report
from oracle.api import Api
from oracle.audit import AuditLog
from oracle.clock import Clock
from oracle.process import PREFIX
from oracle.scenarios import AUTOSCALED, HA_APPLICATION, STATE_DIRECTORY
from oracle.sweep import Lab, sweep
from support.flink import QUICK_START
from support.operated import OPENS

pytestmark = pytest.mark.oracle


class RealFlink:
    step_timeout = 300

    def __init__(self):
        self.options = {f"{PREFIX}resource.cleanup.timeout": "1 min", "env.java.opts.all": f"{OPENS} {QUICK_START}"}
        Path(STATE_DIRECTORY).mkdir(exist_ok=True)
        Path(STATE_DIRECTORY).chmod(0o777)

    def address(self, service):
        return service["spec"]["clusterIP"]


@pytest.mark.parametrize("scenario", [HA_APPLICATION, AUTOSCALED], ids=lambda scenario: scenario.name)
def test_the_operator_is_refused_nothing_beside_real_flink(tmp_path, scenario):
    api = Api()
    (control,) = sweep(Lab(api, AuditLog(), Clock(api), RealFlink(), tmp_path), scenario, [])
    print(report.table([control]))
    assert not report.disagreement(control)
