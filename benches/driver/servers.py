"""The servers under test: each a process on loopback, with a certificate of its own."""

import base64
import contextlib
import http.client
import json
import os
import re
import shlex
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from . import cluster

BINARIES = Path(os.environ["BINARIES"])
PRODUCT, FLOOR = BINARIES / "flink-admission", BINARIES / "floor"
MEMORY_LIMIT = int(re.findall(r"limits:\s+memory: (\d+)Mi", Path("deploy/manifests/deployment.yaml").read_text())[0])
"""The chart's, in MiB."""


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    folder: Path
    port: int
    health_port: int

    def __post_init__(self) -> None:
        self.certificate = self.folder / "tls.crt"
        self.tls = ssl.create_default_context(cafile=self.certificate)

    def url(self, path: str) -> str:
        return f"https://127.0.0.1:{self.port}{path}"

    def register(self, api: cluster.Api, label: str, mutate: str, validate: str) -> None:
        """As both webhooks of the namespaces that have the label `webhooks` with this value. The timeout is 10 s."""
        rule = {"apiGroups": ["flink.apache.org"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
        bundle = base64.b64encode(self.certificate.read_bytes()).decode()
        for kind, path in [("Mutating", mutate), ("Validating", validate)]:
            webhook = {
                "name": f"{label}.bench.example.org",
                "clientConfig": {"url": self.url(path), "caBundle": bundle},
                "rules": [rule],
                "namespaceSelector": {"matchLabels": {"webhooks": label}},
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
            }
            version = "admissionregistration.k8s.io/v1"
            api.create(cluster.manifest(version, f"{kind}WebhookConfiguration", label, webhooks=[webhook]))

    def connect(self) -> http.client.HTTPSConnection:
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=120)
        connection.connect()
        return connection

    def ask(self, path: str, body: bytes) -> bytes:
        with contextlib.closing(self.connect()) as connection:
            status, answer = post(connection, path, body)
        assert status == 200, (status, answer)
        return answer

    def offer(self, path: str, body: bytes) -> int:
        """The status. A client that is shed while it still sends sees only a closed connection, which counts as 503."""
        try:
            with contextlib.closing(self.connect()) as connection:
                return post(connection, path, body)[0]
        except (OSError, http.client.HTTPException):
            assert self.process.poll() is None, "the server ended"
            return 503

    def probe(self, path: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.health_port, timeout=10)
        with contextlib.closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name: str) -> float:
        """The sum of a metric's series."""
        values = re.findall(rf"^flink_admission_{name}(?:{{.*}})? (\S+)$", self.probe("/metrics")[1], re.MULTILINE)
        return sum(map(float, values))

    def memory(self) -> float:
        """Resident MiB."""
        return self._status("VmRSS")

    def peak_memory(self) -> float:
        return self._status("VmHWM")

    def cpu_time(self) -> float:
        """Seconds on a core, in the kernel too."""
        # The id of the clock that clock_getcpuclockid(3) gives, which Python does not wrap.
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def _status(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024

    def wait_until(self, probe: Callable[[], object]) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(ConnectionError):
                if probe():
                    return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())


def post(connection: http.client.HTTPConnection, path: str, body: bytes) -> tuple[int, bytes]:
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, response.read()


@contextlib.contextmanager
def product(
    core: int | None = None, config: cluster.Json = None, files: dict[str, str] | None = None
) -> Iterator[Server]:
    """`serve` with its default flags, on the API server of KUBECONFIG."""
    flags = "--listen=127.0.0.1:{port} --health-listen=127.0.0.1:{health} --tls-cert=tls.crt --tls-key=tls.key"
    files = {"config.yaml": json.dumps(config or cluster.config()), **(files or {})}
    with _start(PRODUCT, f"serve {flags} --config=config.yaml", files, core) as server:
        server.wait_until(lambda: server.probe("/readyz")[0] == 200)
        yield server


def with_two_operator_files() -> AbstractContextManager[Server]:
    """It cannot tell which file the operator reads, so it builds every workload twice."""
    config = {**cluster.config(), "operators": [{"configDir": "conf"}]}
    files = {"conf/flink-conf.yaml": "parallelism.default: 1", "conf/config.yaml": "parallelism.default: 2"}
    return product(config=config, files=files)


def floor() -> AbstractContextManager[Server]:
    """A webhook that admits everything."""
    return _start(FLOOR, "127.0.0.1:{port} tls.crt tls.key", {}, None)


def opa(core: int | None = None) -> AbstractContextManager[Server]:
    """OPA with no log of requests. Its data is what the product has in its cache and its binary."""
    prefix = subprocess.check_output(["tests/lab/tool", "opa"], text=True).strip()
    lines = map(str.strip, Path("src/engine/inject/prepare.sh").read_text().splitlines())
    data = {
        "script": "\n".join(line for line in lines if not line.startswith("#")),
        "image": cluster.IMAGE,
        "levels": cluster.LEVELS,
    }
    files = {"inject.rego": Path("benches/reference/inject.rego").read_text(), "data.json": json.dumps(data)}
    flags = "--addr=127.0.0.1:{port} --tls-cert-file=tls.crt --tls-private-key-file=tls.key --log-level=error"
    arguments = f"run --server --skip-version-check {flags} inject.rego data.json"
    return _start(Path(prefix, "bin/opa"), arguments, files, core)


def upstream(jars: Path, core: int) -> AbstractContextManager[Server]:
    """The operator's own webhook, with the JVM's defaults as in its chart. It listens on every address."""
    script = """
        # It reloads, and logs that, whenever a file beside its keystore changes. So the log must be elsewhere.
        mkdir keys
        openssl pkcs12 -export -in tls.crt -inkey tls.key -out keys/store -passout pass:bench
        export WEBHOOK_KEYSTORE_FILE=$PWD/keys/store WEBHOOK_KEYSTORE_TYPE=pkcs12 WEBHOOK_KEYSTORE_PASSWORD=bench
        export WEBHOOK_SERVER_PORT=$1
        exec java -cp 'jars/*' org.apache.flink.kubernetes.operator.admission.FlinkOperatorWebhook >&2
    """
    link = f"ln -s {shlex.quote(str(jars.resolve()))} jars\n"
    return _start(Path("/bin/sh"), "-e start {port}", {"start": link + script}, core)


@contextlib.contextmanager
def _start(program: Path, arguments: str, files: dict[str, str], core: int | None) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text)
        pair = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt"
        subject = "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(f"openssl req -x509 {pair} {subject}".split(), cwd=folder, check=True, capture_output=True)
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            port, health = one.getsockname()[1], other.getsockname()[1]
        command = [*pinned(core), str(program), *arguments.format(port=port, health=health).split()]
        with subprocess.Popen(command, cwd=folder, stderr=log) as process:
            try:
                server = Server(process, folder, port, health)
                server.wait_until(server.connect)
                yield server
            finally:
                process.kill()


def pinned(core: int | None) -> list[str]:
    """The prefix of a command that keeps it on the nth of the cores that this process may use."""
    return [] if core is None else ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[core])]
