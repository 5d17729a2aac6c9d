# Edits to a deployed job. `before` and then `edit` are laid over stateful.yaml.

# These are safe, and get no finding.
ordinary-change: {want: nothing, plan: [restart, savepoint], before: {}, edit: &change {options: {execution.checkpointing.timeout: 11 min}}}
ordinary-change-in-last-state: {want: nothing, plan: [restart, checkpoint], edit: *change,
  before: &last-state {options: {high-availability.type: kubernetes, high-availability.storageDir: "file:///state/ha"}, spec: {job: {upgradeMode: last-state}}}}
last-state-with-no-ha: {want: nothing, plan: [restart, checkpoint], before: {spec: {job: {upgradeMode: last-state}}}, edit: *change}
an-option-of-the-operator: {want: nothing, plan: [none, kept], before: {}, edit: {options: {kubernetes.operator.savepoint.history.max.count: "3"}}}
checkpoint-directory-moved: {want: nothing, plan: [restart, checkpoint], before: *last-state, edit: {options: {execution.checkpointing.dir: "file:///state/new"}}}
backend-changed-through-a-savepoint: {want: nothing, plan: [restart, savepoint], before: {}, edit: &rocksdb {options: {state.backend.type: rocksdb}}}
maximum-set-to-what-the-state-has: {want: admit, plan: [restart, savepoint], before: {}, edit: {options: {pipeline.max-parallelism: "128"}}}
flink-1-to-2: {want: admit, plan: [restart, savepoint], before: {}, edit: {flink: "2.2"}}
suspend: {want: nothing, plan: [suspend, savepoint], before: {}, edit: &suspend {spec: {job: {state: suspended}}}}
resume: {want: nothing, plan: [resume, savepoint], before: *suspend, edit: {spec: {job: {state: running}}},
  status: &suspended {lifecycleState: SUSPENDED, jobStatus: {state: FINISHED, upgradeSavepointPath: "file:/state/savepoints/savepoint-1"}}}
always-stateless: {want: nothing, plan: [restart, empty], before: &stateless {spec: {job: {upgradeMode: stateless}}}, edit: *change}

# These lose state.
mode-line-dropped: {want: deny, rule: change/mode-dropped, plan: [restart, empty], before: {}, edit: {<<: *change, spec: {job: {upgradeMode: null}}}}
mode-line-dropped-alone: {want: deny, rule: change/mode-dropped, plan: [none, kept], note: "The next change loses the state.", before: *last-state, edit: {spec: {job: {upgradeMode: null}}}}
resumed-with-the-line-dropped: {want: deny, rule: change/mode-dropped, plan: [resume, empty], before: *suspend, status: *suspended, edit: {spec: {job: {state: running, upgradeMode: null}}}}
stateless-written-out: {want: warn, rule: change/state-loss, plan: [restart, empty], note: "It is the operator's own way to start afresh.", before: {}, edit: {<<: [*change, *stateless]}}
stateless-alone: {want: warn, rule: change/state-loss, plan: [none, kept], before: {}, edit: *stateless}
mode-never-written: {want: warn, rule: change/state-loss, plan: [restart, empty], note: "It checkpoints to a volume, so its owner expects state.", before: {spec: {job: {upgradeMode: null}}}, edit: *change}
suspended-without-state: {want: warn, rule: change/state-loss, plan: [resume, empty], before: {spec: {job: {state: suspended, upgradeMode: stateless}}},
  status: {lifecycleState: SUSPENDED, jobManagerDeploymentStatus: MISSING, jobStatus: {state: FINISHED}}, edit: {spec: {job: {state: running, upgradeMode: savepoint}}}}

# These stop the job, and cannot bring it back.
maximum-changed: {want: deny, rule: change/max-parallelism, plan: [stuck, unknown], before: {options: {pipeline.max-parallelism: "120"}}, edit: {options: {pipeline.max-parallelism: "240"}}}
maximum-newly-set: {want: warn, rule: change/max-parallelism, note: "The job's code may have set it already.", before: {}, edit: {options: {pipeline.max-parallelism: "256"}}}
parallelism-above-the-derived-maximum: {want: warn, rule: change/max-parallelism, before: {}, edit: {options: {taskmanager.numberOfTaskSlots: "200"}, spec: {job: {parallelism: 200}}}}
ha-switched-off-in-last-state: {want: deny, rule: change/high-availability, plan: [stuck, unknown], before: *last-state, edit: {options: {high-availability.type: null, high-availability.storageDir: null}}}
backend-changed-in-last-state: {want: finding, rule: change/state-backend, note: "A job with no keyed state would survive it.", before: *last-state, edit: *rocksdb}
flink-2-to-1: {want: deny, rule: change/flink-downgrade, plan: [stuck, unknown], before: {flink: "2.2"}, edit: {flink: "1.20"}}

# These do not do what their author expects.
initial-savepoint-alone: {want: warn, rule: change/initial-savepoint, plan: [none, kept], before: {}, edit: {spec: {job: {initialSavepointPath: "file:///state/savepoints/savepoint-7"}}}}
update-that-needs-a-manual-restore: {want: warn, rule: change/manual-restore, plan: [stuck, unknown], untried: "It takes a failed restore first", before: {}, edit: *change,
  status: &needs-restore {lifecycleState: FAILED, jobManagerDeploymentStatus: ERROR, jobStatus: {state: RECONCILING, upgradeSavepointPath: "file:/state/savepoints/savepoint-1"},
    error: '{"type": "org.apache.flink.kubernetes.operator.exception.UpgradeFailureException", "message": "JobManager deployment is missing and HA metadata is not available to make stateful upgrades. Manual restore required."}'}}
the-manual-restore: {want: nothing, plan: [restart, named], untried: "It takes a failed restore first", before: {}, status: *needs-restore,
  edit: &restore {spec: {job: {savepointRedeployNonce: 1, initialSavepointPath: "file:/state/savepoints/savepoint-1"}}}}
maximum-put-back-by-a-manual-restore: {want: admit, plan: [restart, named], untried: "It takes a failed restore first", note: "The way out is never denied.",
  before: {options: {pipeline.max-parallelism: "240"}}, status: *needs-restore, edit: {<<: *restore, options: {pipeline.max-parallelism: "120"}}}
session-cluster-edited-without-ha: {want: warn, rule: change/session-jobs, plan: [stuck, unknown], untried: "Nothing serves the jar", before: {session: {}}, edit: *change}
session-cluster-edited-with-ha: {want: admit, plan: [restart, checkpoint], untried: "Nothing serves the jar", before: {<<: *last-state, session: {}}, edit: *change}

# These rest on the operator's source and its bug reports.
failed-job-restarted-on-1-9: {want: warn, rule: operator/known-bug, operator: {version: 1.9.0}, edit: {options: {kubernetes.operator.job.restart.failed: "true"}},
  before: {flink: "1.19", options: {execution.checkpointing.dir: null, execution.checkpointing.savepoint-dir: null, state.checkpoints.dir: "file:///state/c", state.savepoints.dir: "file:///state/s"}}}
savepoint-upgrade-on-1-12-0: {want: warn, rule: operator/known-bug, operator: {version: 1.12.0}, before: {options: {kubernetes.operator.savepoint.history.max.count: "1"}}, edit: *change}
suspended-session-job-redeployed: {want: warn, rule: operator/known-bug, untried: "Nothing serves the jar", before: {session: {job: {state: suspended}}}, status: {<<: *suspended, jobStatus: {state: FINISHED, jobId: null}},
  edit: {session: {job: {state: running, savepointRedeployNonce: 1, initialSavepointPath: "file:/state/savepoints/savepoint-1"}}}}
