# Specs that run and are denied, and their neighbours that must stay denied.
resources-of-operator-1-16: {want: admit, operator: {version: 1.16.0},
  spec: {jobManager: {resource: null, resources: {requests: {memory: 1Gi, cpu: 200m}}}, taskManager: {resource: null, resources: {limits: {memory: 2Gi, cpu: 200m}}}}}
resources-with-no-version: {want: admit, operator: {version: null},
  spec: {jobManager: {resource: null, resources: {requests: {memory: 1Gi}}}, taskManager: {resource: null, resources: {requests: {memory: 2Gi}}}}}
resources-win-over-resource: {want: admit, operator: {version: 1.16.0}, spec: {taskManager: {resource: {memory: 512m}, resources: {requests: {memory: 2Gi}}}}}
resources-too-small: {want: deny, rule: memory/fit, operator: {version: 1.16.0}, spec: {taskManager: {resources: {requests: {memory: 512Mi}}}}}
host-network-that-flink-overwrites: {want: admit, level: baseline, pod: {hostNetwork: true}}
main-container-merged-twice: {want: admit, level: baseline, note: "The lists merge by position into two main containers, and Flink keeps the last.",
  pod: {containers: [{name: side, image: "flink:1.20", securityContext: {privileged: true}}, {name: flink-main-container}]},
  spec: {jobManager: {podTemplate: {spec: {containers: [{name: flink-main-container}]}}}, taskManager: {podTemplate: {spec: {containers: [{name: flink-main-container}]}}}}}
standalone-taskmanagers-keep-host-network: {want: deny, rule: pod/security, sign: 'violates PodSecurity', level: baseline, pod: {hostNetwork: true},
  spec: {mode: standalone, job: {jarURI: "local:///opt/flink/examples/job.jar", entryClass: Idle}}}
amazons-operator: {want: admit, operator: {version: null},
  spec: {image: null, serviceAccount: null, emrReleaseLabel: emr-7.2.0-flink-latest, executionRoleArn: "arn:aws:iam::111122223333:role/job", jobManager: {replicas: 2, highAvailabilityEnabled: true, storageDir: "s3://b/ha"}}}
ibms-operator: {want: admit, operator: {version: null}, spec: {image: null, flinkVersion: null}, options: {license.use: EventAutomationNonProduction, license.accept: "true"}}
