"""A plugin repository on the node, over HTTP and over HTTPS with a private CA."""

import hashlib
import os
import ssl
import threading
from collections import Counter
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme

HOST = "node.lab"
TOKEN = "open-sesame"
JAR = (Path(os.environ["E2E_BUILD"]) / "vault-fs.jar").read_bytes()
SHA256 = hashlib.sha256(JAR).hexdigest()

ARTIFACT = "/maven2/org/apache/flink/flink-vault-fs/1.20.3/flink-vault-fs-1.20.3.jar"
FILES = {
    "/vault-fs.jar": JAR,
    "/private/vault-fs.jar": JAR,
    "/drops-once/vault-fs.jar": JAR,
    ARTIFACT: JAR,
    f"{ARTIFACT}.sha1": hashlib.sha1(JAR).hexdigest().encode(),
}


class Mirror:
    def __init__(self):
        self.requests = Counter()
        authority = trustme.CA()
        self.ca_bundle = authority.cert_pem.bytes().decode()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(context)
        self.http = f"http://{HOST}:{self._serve()}"
        self.https = f"https://{HOST}:{self._serve(context)}"

    def settings(self):
        """The webhook's `plugins`, for pods to download from here."""
        return {
            "mavenRepository": f"{self.https}/maven2",
            "allowedUrls": [self.http, self.https],
            "caBundle": self.ca_bundle,
            "catalog": {"private-fs": {"url": f"{self.https}/private/vault-fs.jar", "authSecret": "mirror-login"}},
        }

    def _serve(self, context=None):
        server = ThreadingHTTPServer(("10.77.0.1", 0), Handler)
        server.requests = self.requests
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server.server_port


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path] += 1
        if (body := FILES.get(self.path)) is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        if self.path.startswith("/private/") and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send_error(HTTPStatus.UNAUTHORIZED)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        drops = self.path.startswith("/drops-once/") and self.server.requests[self.path] == 1
        return self.wfile.write(body[: len(body) // 2] if drops else body)
