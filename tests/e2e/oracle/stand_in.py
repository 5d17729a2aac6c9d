"""Stands in for the kubelet and for Flink, beside a real API server and real Deployment and garbage controllers.

A pod becomes ready only if the ConfigMaps and Secrets that it mounts exist. Its JobManager answers only while the pod
and the REST Service exist, so a half-made cluster does not pass for a running one.
"""

import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support.kube import manifest

from .api import field
from .jobmanager import JobManager

CONTROLLERS = "deployment,replicaset,garbagecollector,serviceaccount"
# The operator looks for faults in a pod that is starting, so each pod takes long enough to be seen so.
START_SECONDS = 3


class StandIn:
    step_timeout = 80

    def __init__(self, api, kubeconfig, log):
        self.api = api
        self.first_seen, self.ready = {}, set()
        self.job_managers = {}
        self.stopped = threading.Event()
        # At its default rate, the garbage collector would be what every trial waits for.
        flags = [f"--controllers={CONTROLLERS}", "--kube-api-qps=500", "--kube-api-burst=500", "--secure-port=0"]
        command = ["kube-controller-manager", "--kubeconfig", kubeconfig, "--leader-elect=false", *flags]
        self.controllers = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        addresses = [{"type": "InternalIP", "address": "127.0.0.1"}]
        api.create("Node", manifest("v1", "Node", "node", status={"addresses": addresses}))
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.stand_in = self
        self.options = {"rest.port": self.server.server_port}
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        threading.Thread(target=self._run_pods, daemon=True).start()

    def address(self, _service):
        return "127.0.0.1"

    def stop(self):
        self.stopped.set()
        self.server.shutdown()
        self.controllers.kill()
        self.controllers.wait()

    def _run_pods(self):
        while not self.stopped.wait(0.2):
            for pod in self.api.items("Pod"):
                uid = pod["metadata"]["uid"]
                if uid not in self.first_seen:
                    self.first_seen[uid] = time.monotonic()
                    self._report(pod, "Pending", "False")
                elif uid not in self.ready and self._can_start(pod):
                    self.ready.add(uid)
                    if pod["metadata"]["labels"]["component"] == "jobmanager":
                        self._start_job_manager(pod)
                    self._report(pod, "Running", "True")

    def _report(self, pod, phase, is_ready):
        conditions = [{"type": kind, "status": is_ready} for kind in ("PodReadyToStartContainers", "Ready")]
        place = (pod["metadata"]["namespace"], pod["metadata"]["name"], "status")
        self.api.patch("Pod", *place, changes={"status": {"phase": phase, "conditions": conditions}})

    def _can_start(self, pod):
        mounted = [
            self.api.find(kind, pod["metadata"]["namespace"], name)
            for volume in pod["spec"]["volumes"]
            for kind, key in [("ConfigMap", "configMap.name"), ("Secret", "secret.secretName")]
            if (name := field(volume, key))
        ]
        return all(mounted) and time.monotonic() > self.first_seen[pod["metadata"]["uid"]] + START_SECONDS

    def _start_job_manager(self, pod):
        namespace, cluster = pod["metadata"]["namespace"], pod["metadata"]["labels"]["app"]
        files = field(self.api.find("ConfigMap", namespace, f"flink-config-{cluster}"), "data") or {}
        configuration = "\n".join(files.values())
        job_id = re.search(r"job-id: '?(\w{32})", configuration)
        job_id = job_id and job_id[1]
        self.job_managers[pod["metadata"]["uid"]] = JobManager(job_id)
        if "storageDir" not in configuration:
            return
        # These are the ConfigMaps of Kubernetes HA, with the keys that the operator looks for.
        contents = {"cluster": {}}
        if job_id:
            contents = {"cluster": {f"jobGraph-{job_id}": "graph"}, job_id: {"checkpointID-1": "checkpoint"}}
        labels = {"app": cluster, "type": "flink-native-kubernetes", "configmap-type": "high-availability"}
        for owner, data in contents.items():
            config_map = manifest("v1", "ConfigMap", f"{cluster}-{owner}-config-map", labels, data=data)
            config_map["metadata"]["namespace"] = namespace
            self.api.apply(config_map)

    def job_manager(self, namespace, service):
        if not self.api.find("Service", namespace, service):
            return None
        for pod in self.api.items("Pod", namespace):
            if f"{pod['metadata']['labels']['app']}-rest" == service and pod["metadata"]["uid"] in self.job_managers:
                return self.job_managers[pod["metadata"]["uid"]]
        return None

    def edit_resources(self, namespace):
        """Annotates the resources while the operator is reconciling one, so that its update of the status conflicts.

        In a real cluster that happens by chance, and only then does the operator need to read the resource again.
        """
        changes = {"metadata": {"annotations": {"oracle/edited": str(time.monotonic())}}}
        for kind in ("FlinkDeployment", "FlinkSessionJob"):
            for item in self.api.items(kind, namespace):
                self.api.patch(kind, namespace, item["metadata"]["name"], changes=changes)


class Server(ThreadingHTTPServer):
    request_queue_size = 200

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.occasions = set()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_request(self):
        stand_in, url, body = self.server.stand_in, urlsplit(self.path), self.read_body()
        service, namespace = self.headers["Host"].split(":")[0].split(".")
        job_manager = stand_in.job_manager(namespace, service)
        if not job_manager:
            return self.reply(503, {"errors": ["No JobManager is behind this Service."]})
        # The first look at a cluster, and the first job submitted to it, each change a status.
        occasion = (namespace, url.path.endswith("/run"))
        if occasion not in self.server.occasions:
            self.server.occasions.add(occasion)
            stand_in.edit_resources(namespace)
        answer = job_manager.answer(self.command, url.path, parse_qs(url.query), body)
        if answer is None:
            return self.reply(404, {"errors": [f"The stand-in does not know {self.command} {url.path}."]})
        return self.reply(200, answer)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_request

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body, size = b"", None
        while size != 0:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size)
            self.rfile.readline()
        return body

    def reply(self, status, answer):
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
