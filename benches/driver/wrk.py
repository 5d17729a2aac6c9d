"""Load from wrk, which checks every answer if it is told what to expect."""

import json
import subprocess
from dataclasses import dataclass

from .servers import Server, pinned


@dataclass
class Load:
    requests: int
    seconds: float
    p50: float
    """In milliseconds, as is p99."""
    p99: float
    errors: int
    """Failed connections, statuses over 399, and wrong answers."""

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def repeat(server: Server, path: str, body: bytes, seconds: int, core: int) -> Load:
    """One request over and over, on 16 connections."""
    (file := server.folder / "body").write_bytes(body)
    flags = ["-t1", "-c16", f"-d{seconds}s", "-s", "benches/wrk/repeat.lua"]
    return _run([*pinned(core), "wrk", *flags, server.url(path), str(file)])


def mix(server: Server, exchanges: list[tuple[str, bytes, int, bytes]], seconds: int) -> Load:
    """Paths and bodies at random, each with the status and answer that it must get. @UID@ stands for a fresh uid."""
    lines = [b"%s\t%s\t%d\t%s\n" % (path.encode(), body, status, answer) for path, body, status, answer in exchanges]
    (file := server.folder / "exchanges").write_bytes(b"".join(lines))
    # With one connection to a thread, the script knows which request an answer is for.
    return _run(["wrk", "-t8", "-c8", f"-d{seconds}s", "-s", "benches/wrk/mix.lua", server.url("/"), str(file)])


def _run(command: list[str]) -> Load:
    return Load(**json.loads(subprocess.check_output(command).splitlines()[-1]))
