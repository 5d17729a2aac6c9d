# The job that every update starts from, as a case.
options:
  execution.checkpointing.dir: file:///state/checkpoints
  execution.checkpointing.savepoint-dir: file:///state/savepoints
pod: {securityContext: {fsGroup: 9999}, volumes: [{name: state, hostPath: {path: /var/lib/flink-state, type: Directory}}]}
main: {volumeMounts: [{name: state, mountPath: /state}]}
spec: {job: {entryClass: Counter, upgradeMode: savepoint}}
