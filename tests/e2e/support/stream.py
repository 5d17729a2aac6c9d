"""A steady stream of writes, which notes each one that fails or goes unmutated."""

import itertools
import os
import socket
import ssl
import threading
from base64 import b64decode
from pathlib import Path

import requests
import yaml

from .flink import flink_deployment
from .kube import eventually
from .webhook import flink_pod, is_carried, is_injected

PAUSE = 0.05


def handshake(release, address, ca_bundle):
    """Connects as the API server would, and returns the certificate that `address` serves."""
    context, host = (
        ssl.create_default_context(cadata=ca_bundle),
        f"{release.name}.{release.namespace.name}.svc",
    )
    with (
        socket.create_connection(address, timeout=30) as plain,
        context.wrap_socket(plain, server_hostname=host) as tls,
    ):
        return tls.getpeercert(binary_form=True)


class Stream:
    """Writes from before its `with` block until after it. Nothing is retried."""

    def __init__(self, release, namespace):
        self.release, self.namespace = release, namespace.name
        self.service = release.namespace.find("service", release.name)["spec"]["clusterIP"], 443
        self.rounds, self.faults = 0, []
        self.stopped, self.thread = threading.Event(), threading.Thread(target=self._flow)

        config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
        cluster = config["clusters"][0]["cluster"]
        self.server, self.session = cluster["server"], requests.Session()
        self.session.trust_env, self.session.verify = False, cluster["certificate-authority"]
        self.session.headers["Authorization"] = f"Bearer {config['users'][0]['user']['token']}"

    def __enter__(self):
        self.thread.start()
        self._await_more_rounds()
        return self

    def __exit__(self, *_):
        self._await_more_rounds()
        self.stopped.set()
        self.thread.join()
        print(f"{self.rounds} rounds, {len(self.faults)} faults")

    def _await_more_rounds(self):
        goal = self.rounds + 10
        eventually("the stream to flow", lambda: self.rounds >= goal)

    def _flow(self):
        for self.rounds in itertools.count():
            for step in (self._write_deployment, self._write_pod, self._connect):
                try:
                    step(f"write-{self.rounds}")
                except (AssertionError, OSError) as fault:
                    self.faults.append(f"{step.__name__} {self.rounds}: {fault}")
            if self.stopped.wait(PAUSE):
                return

    def _write_deployment(self, name):
        path = f"/apis/flink.apache.org/v1beta1/namespaces/{self.namespace}/flinkdeployments"
        assert is_carried(self._write(path, flink_deployment(name))), "unmutated"

    def _write_pod(self, name):
        # With no label of ours its failure policy is Ignore, so only the stored pod shows a failed call.
        pod = flink_pod(name, "true")
        pod["spec"]["schedulerName"] = "none"
        assert is_injected(self._write(f"/api/v1/namespaces/{self.namespace}/pods", pod)), "unmutated"

    def _connect(self, _):
        """The API server keeps its connection, so it alone would not notice a certificate that is not trusted."""
        path = f"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{self.release.name}"
        bundle = self._call("GET", path)["webhooks"][0]["clientConfig"]["caBundle"]
        handshake(self.release, self.service, b64decode(bundle).decode())

    def _write(self, path, item):
        stored = self._call("POST", path, item)
        self._call("DELETE", f"{path}/{item['metadata']['name']}")
        return stored

    def _call(self, method, path, body=None):
        answer = self.session.request(method, self.server + path, json=body, timeout=60)
        assert answer.ok, answer.text
        assert "posted object alone" not in answer.headers.get("Warning", ""), "taken for a stranger"
        return answer.json()
