"""One scenario in one namespace, with one grant taken away. The control is the trial that lacks nothing."""

import threading
import time
from contextlib import nullcontext

from support.kube import eventually, manifest

from . import plan
from .grants import HOME, JOBS, operator_roles, placed, without
from .steps import DELETE, DEPLOY, Resource

# An operator may wait for its informers twice, two minutes each time.
START_TIMEOUT = 400
# On an overloaded machine the operator's own requests time out, and that would pass for a failure. Deploying is
# what costs most, so a trial begins only when the operator has caught up with the earlier ones.
RUNNING, BEGINNING = threading.Semaphore(16), threading.Semaphore(2)
BEGINNING_SECONDS = 10


class Trial:
    def __init__(self, lab, scenario, operator, namespace, lacking=None, control=None):
        self.lab, self.scenario, self.operator, self.namespace = lab, scenario, operator, namespace
        self.lacking, self.control = lacking, control or self
        self.verdict = plan.verdict(scenario, lacking)
        self.seconds = {}
        # The essential steps that were not done, and the others.
        self.failures, self.losses = [], []
        self.refusals, self.crash = set(), ""
        operator.watched.append(namespace)

    def prepare(self):
        """A grant that the operator needs at start-up is missing from the first. Others go once `given` runs."""
        self.lab.api.apply(manifest("v1", "Namespace", self.namespace))
        is_needed_for_given = self.scenario.given and self.lacking and self.lacking.namespace == JOBS
        is_kept = is_needed_for_given and not self.lacking.is_for_informer
        for item in self._placed(without(plan.roles(self.scenario), None if is_kept else self.lacking)):
            self.lab.api.apply(item)

    def run(self):
        if self._await_operator():
            # The other trials of a scenario are timed against the control, so it must not queue behind them.
            # An operator with a broken informer mostly waits.
            is_queued = self.lacking and self.scenario.stops_on_informer_error
            with RUNNING if is_queued else nullcontext():
                if self._run_given():
                    self._take_grant_away()
                    self._run_steps()
        self.refusals, self.crash = self._refusals(), self.operator.crash()
        self._remove_resources()

    def _placed(self, manifests):
        return placed(manifests, self.namespace, self.operator.home)

    def _resource(self, planned):
        return Resource(self.lab.api, self._placed(planned), self.operator.home)

    def _await_operator(self):
        limit = self.lab.clock.seconds + START_TIMEOUT
        while not self.operator.has_started():
            if self.operator.has_failed() or self.lab.clock.seconds > limit:
                self.failures.append("the operator does not start")
                return False
            time.sleep(1)
        return True

    def _run_given(self):
        if all(self._attempt(DEPLOY, self._resource(given), "given") for given in self.scenario.given):
            return True
        self.failures.append("what it refers to is not deployed")
        return False

    def _take_grant_away(self):
        if not self.lacking:
            return
        for role in self._placed(operator_roles(without(plan.roles(self.scenario), self.lacking))):
            self.lab.api.apply(role)
        resource, _, subresource = self.lacking.resource.partition("/")
        attributes = {
            "namespace": {JOBS: self.namespace, HOME: self.operator.home}.get(self.lacking.namespace),
            "group": self.lacking.group,
            "resource": resource,
            "subresource": subresource,
            "name": self.lacking.name,
            "verb": self.lacking.verb,
        }
        review = {"spec": {"user": self.operator.user, "resourceAttributes": attributes}}
        eventually(
            f"the API server to refuse {self.lacking}",
            lambda: not self.lab.api.create("SubjectAccessReview", review)["status"]["allowed"],
        )

    def _run_steps(self):
        subject = self._resource(self.scenario.subject)
        for index, step in enumerate(self.scenario.steps):
            # After a failure, all that is left to learn is whether a resource that ran can be deleted.
            if self.failures and not (step is DELETE and 0 in self.seconds):
                continue
            if not self._attempt(step, subject, index):
                (self.failures if step.is_essential else self.losses).append(step.failure)

    def _attempt(self, step, resource, key):
        began = self._ask(step, resource)
        while not step.is_done(resource):
            if self._is_overdue(key, self.lab.clock.seconds - began):
                return False
            time.sleep(0.25)
        self.seconds[key] = self.lab.clock.seconds - began
        return True

    def _ask(self, step, resource):
        """Returns when it asked."""
        is_first = not self.seconds
        with BEGINNING if is_first else nullcontext():
            began = self.lab.clock.seconds
            step.ask(resource)
            while is_first and self.lab.clock.seconds < began + BEGINNING_SECONDS:
                if self.lab.api.items("Service", self.namespace) or self._refusals():
                    break
                time.sleep(0.25)
        return began

    def _is_overdue(self, key, waited):
        """A step has failed once something was refused, and it has taken three times as long as in the control."""
        # Reading a log that many trials fill is costly, so it waits until the step is late.
        timeout = self.scenario.failure_seconds + self.lab.flink.step_timeout
        if waited > timeout or (waited > self.scenario.failure_seconds and self.operator.has_failed()):
            return True
        is_incomparable = self.control is self or self.control.failures or self.control.losses
        usual = self.control.seconds.get(key, 0 if is_incomparable else None)
        return usual is not None and waited > max(self.scenario.failure_seconds, 3 * usual) and bool(self._refusals())

    def _refusals(self):
        others = set(self.operator.watched) - {self.namespace}
        return {each for each in self.lab.audit.refusals(self.operator.user) if each.namespace not in others}

    def _remove_resources(self):
        """Spares the operator, which other trials share, from trying again and again."""
        for planned in [self.scenario.subject, *self.scenario.given]:
            resource = self._resource(planned)
            place = (planned["kind"], self.namespace, resource.name)
            self.lab.api.delete(*place)
            self.lab.api.patch(*place, changes={"metadata": {"finalizers": None}})
