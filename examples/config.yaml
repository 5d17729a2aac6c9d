# The demo's configuration. docs/reference/configuration.md lists every key.
operators:
  - namespace: flink-operator
    serviceAccount: flink-operator
    version: 1.15.0
    defaults: none
    watchNamespaces: [flink]
    leaderElection: true
  # An installation whose Roles lack Leases and finalizers.
  - namespace: old-operator
    serviceAccount: flink-operator
    version: 1.5.0
    defaults: none
    watchNamespaces: [legacy]
    leaderElection: true
ownerReferenceEnforcement: true
plugins:
  allowedUrls: [https://mirror.example.org/]
