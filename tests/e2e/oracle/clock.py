"""Time as the operator can use it. On a busy machine this clock slows down, so that slow does not pass for stuck."""

import threading
import time

TICK = 0.25


class Clock:
    """Each tick also waits for the API server to store a change, which normally takes milliseconds."""

    def __init__(self, api):
        self.api = api
        self.seconds = 0
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        while True:
            time.sleep(TICK)
            changes = {"metadata": {"annotations": {"oracle/clock": str(self.seconds)}}}
            self.api.patch("Namespace", None, "default", changes=changes)
            self.seconds += TICK
