"""A stand-in for a JobManager: the answers of Flink's REST API that the operator asks for.

A real JobManager and TaskManager take about as much processor time as twenty trials with this.
"""

import re
import secrets
import time

SAVEPOINT = "file:///stand-in/savepoint"
VERTEX = "a" * 32
METRICS = [
    "backPressuredTimeMsPerSecond",
    "busyTimeMsPerSecond",
    "Source__idle.numRecordsIn",
    "Source__idle.numRecordsInPerSecond",
]
STATISTICS = dict.fromkeys(["min", "max", "avg", "p50", "p90", "p95", "p99", "p999"], 0)
SUMMARIES = [
    "alignment_buffered",
    "checkpointed_size",
    "end_to_end_duration",
    "persisted_data",
    "processed_data",
    "state_size",
]
NO_CHECKPOINTS = {
    "counts": dict.fromkeys(["restored", "total", "in_progress", "completed", "failed"], 0),
    "summary": dict.fromkeys(SUMMARIES, STATISTICS),
    "latest": dict.fromkeys(["completed", "savepoint", "failed", "restored"]),
    "history": [],
}
NO_EXCEPTIONS = {"exceptionHistory": {"entries": [], "truncated": False}}


class JobManager:
    def __init__(self, job_id):
        """An application's JobManager starts with its job. A session cluster's has none."""
        self.states = {job_id: "RUNNING"} if job_id else {}
        self.started = int(time.time() * 1000)

    def answer(self, method, path, query, body):
        """Returns None for a request that it does not know."""
        asked = query["get"][0].split(",") if "get" in query else METRICS
        match method, *path.split("/")[2:]:
            case "GET", "config":
                return {"flink-version": "stand-in", "flink-revision": "stand-in"}
            case "GET", "taskmanagers":
                return {"taskmanagers": []}
            case "GET", "jobs", "overview":
                return {"jobs": [self._overview(job) for job in list(self.states)]}
            case "GET", "jobs", job:
                return self._details(job)
            case "GET", "jobs", job, "checkpoints":
                return self._checkpoints(job)
            case "GET", "jobs", _, "exceptions":
                return NO_EXCEPTIONS
            case "GET", "jobmanager", "metrics":
                return [{"id": name, "value": "1"} for name in asked]
            case "GET", *_, "metrics":
                return [{"id": name, "min": 1, "max": 1, "avg": 1, "sum": 1} for name in asked]
            case "PATCH", "jobs", job:
                self.states[job] = "CANCELED"
                return {}
            case "POST", "jobs", job, "stop":
                self.states[job] = "FINISHED"
                return {"request-id": secrets.token_hex(16)}
            case ("POST", "jobs", _, "savepoints") | ("POST", "savepoint-disposal"):
                return {"request-id": secrets.token_hex(16)}
            case "GET", "jobs", _, "savepoints", _:
                return {"status": {"id": "COMPLETED"}, "operation": {"location": SAVEPOINT}}
            case "POST", "jars", "upload":
                return {"filename": "/jars/job.jar", "status": "success"}
            case "POST", "jars", _, "run":
                job = re.search(rb'"jobId":"(\w+)"', body)[1].decode()
                self.states[job] = "RUNNING"
                return {"jobid": job}
            case "DELETE", "jars", _:
                return {}
        return None

    def _checkpoints(self, job):
        """A job that was stopped with a savepoint still tells where that is."""
        if self.states.get(job) != "FINISHED":
            return NO_CHECKPOINTS
        savepoint = {"className": "completed", "id": 1, "status": "COMPLETED", "checkpoint_type": "SYNC_SAVEPOINT"}
        savepoint |= {"external_path": SAVEPOINT, "trigger_timestamp": self.started, "tasks": {}}
        savepoint |= {"is_savepoint": True, "discarded": False, "latest_ack_timestamp": self.started}
        savepoint |= dict.fromkeys([*SUMMARIES, "num_subtasks", "num_acknowledged_subtasks"], 1)
        return NO_CHECKPOINTS | {"latest": NO_CHECKPOINTS["latest"] | {"savepoint": savepoint}}

    def _times(self):
        return {"start-time": self.started, "end-time": -1, "duration": 1}

    def _overview(self, job):
        state = self.states[job]
        tasks = {"total": 1, state.lower(): 1}
        return {"jid": job, "name": "idle", "state": state, "last-modification": 1, "tasks": tasks, **self._times()}

    def _details(self, job):
        counters = ["read-bytes", "write-bytes", "read-records", "write-records"]
        metrics = dict.fromkeys(counters, 0) | {f"{counter}-complete": True for counter in counters}
        metrics |= {f"accumulated-{kind}-time": 0 for kind in ("backpressured", "idle", "busy")}
        vertex = {"id": VERTEX, "name": "idle", "maxParallelism": 128, "parallelism": 1}
        vertex |= {"status": "RUNNING", "tasks": {"RUNNING": 1}, "metrics": metrics, **self._times()}
        return {
            "jid": job,
            "name": "idle",
            "isStoppable": False,
            "state": self.states[job],
            "maxParallelism": -1,
            "now": self.started,
            "timestamps": {"RUNNING": self.started},
            "vertices": [vertex],
            "status-counts": {"RUNNING": 1},
            "plan": {"nodes": [{"id": VERTEX, "parallelism": 1}]},
            **self._times(),
        }
