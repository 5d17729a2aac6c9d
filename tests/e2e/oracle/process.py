"""The real operator as a plain process, with a ServiceAccount's token. It starts in seconds, and needs no pod."""

import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from support.kube import manifest

from .grants import ACCOUNT

PREFIX = "kubernetes.operator."
# Only times differ from the defaults: these let the operator look and try again within seconds.
PROMPT = {
    f"{PREFIX}reconcile.interval": "4 s",
    f"{PREFIX}observer.progress-check.interval": "1 s",
    f"{PREFIX}observer.rest-ready.delay": "1 s",
    f"{PREFIX}retry.initial.interval": "1 s",
    f"{PREFIX}rate-limiter.refresh-period": "2 s",
    f"{PREFIX}rate-limiter.limit": "3",
    f"{PREFIX}resource.cleanup.timeout": "10 s",
}
LOGGING = """
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %level [%X{resource.namespace}/%X{resource.name}] %msg %throwable{1}%n
"""
JAVA_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Xmn128m",
    "-Xmx1g",
    # The hosts file changes while the operator runs.
    "-Dsun.net.inetaddr.ttl=0",
    "-Dsun.net.inetaddr.negative.ttl=0",
]
KEYTAB = "job.keytab"
# Loading classes keeps a processor busy, so more JVMs at once would only delay the trials that are timed.
LOADING = threading.Semaphore(2)


def write_configuration(directory, watched, options):
    fixed = {
        f"{PREFIX}watched.namespaces": ",".join(watched),
        f"{PREFIX}health.probe.enabled": "false",
        f"{PREFIX}user.artifacts.base.dir": directory / "artifacts",
        f"{PREFIX}user.artifacts.allowed-schemes": "file",
    }
    lines = [f"{key}: {value}\n" for key, value in (PROMPT | fixed | options).items()]
    (directory / "flink-conf.yaml").write_text("".join(lines))


class OperatorProcess:
    """Runs as the ServiceAccount of the namespace `home`, which it creates, and keeps its files in `directory`."""

    def __init__(self, api, home, directory):
        self.api, self.home, self.directory = api, home, directory
        self.user = f"system:serviceaccount:{home}:{ACCOUNT}"
        self.watched = []
        self.process = None
        self.log = directory / "operator.log"
        directory.mkdir()
        api.apply(manifest("v1", "Namespace", home))
        api.create("ServiceAccount", manifest("v1", "ServiceAccount", ACCOUNT), home)

    def start(self, options):
        write_configuration(self.directory, self.watched, options)
        (self.directory / "log4j.properties").write_text(LOGGING)
        (self.directory / KEYTAB).write_text("The operator copies this file into a Secret, and does not read it.")
        (self.directory / "kubeconfig").write_text(json.dumps(self._kubeconfig()))
        self.resolve({})
        jars = Path(os.environ["OPERATOR_JARS"])
        # The standalone jar comes first, as in the official image.
        class_path = [*jars.glob("flink-kubernetes-standalone-*.jar"), jars / "*"]
        command = ["java", *JAVA_OPTIONS, "-Dlog4j.configurationFile=log4j.properties", "-Djdk.net.hosts.file=hosts"]
        command += [f"-Djava.io.tmpdir={self.directory}", "-cp", ":".join(map(str, class_path))]
        server = urlsplit(self.api.cluster["server"])
        environment = {
            "PATH": os.environ["PATH"],
            "FLINK_CONF_DIR": str(self.directory),
            "HOSTNAME": self.home,
            "KUBECONFIG": str(self.directory / "kubeconfig"),
            # With these the operator calls a JobManager by its Service's name, as it does from a pod.
            "KUBERNETES_SERVICE_HOST": server.hostname,
            "KUBERNETES_SERVICE_PORT": str(server.port),
            "OPERATOR_NAMESPACE": self.home,
        }
        with LOADING, self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "org.apache.flink.kubernetes.operator.FlinkOperator"],
                cwd=self.directory,
                env=environment,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
            while "Operator SDK" not in self.log.read_text() and not self.has_failed():
                time.sleep(0.2)

    def _kubeconfig(self):
        request = {"spec": {"expirationSeconds": 7200}}
        token = self.api.create("ServiceAccount", request, self.home, ACCOUNT, "token")["status"]["token"]
        (context,) = self.api.kubeconfig["contexts"]
        return self.api.kubeconfig | {
            "users": [{"name": ACCOUNT, "user": {"token": token}}],
            "contexts": [context | {"context": context["context"] | {"user": ACCOUNT, "namespace": self.home}}],
        }

    def resolve(self, addresses):
        """Gives it the addresses of Services by name. It can resolve no other name."""
        known = {"localhost": "127.0.0.1", socket.gethostname(): "127.0.0.1", **addresses}
        (self.directory / "hosts.part").write_text("".join(f"{known[name]} {name}\n" for name in known))
        (self.directory / "hosts.part").rename(self.directory / "hosts")

    def has_started(self):
        log = self.log.read_text()
        return 0 < log.count("Registered reconciler") == log.count("controller started")

    def crash(self):
        """The exception that ended its main thread. Other threads may keep the JVM alive, until a probe kills it."""
        return self.log.read_text().partition('Exception in thread "main"')[2]

    def has_failed(self):
        return self.process.poll() is not None or bool(self.crash())

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
