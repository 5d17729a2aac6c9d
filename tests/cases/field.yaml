# Kinds of failure that users have reported in public.
standalone-jar-in-a-bucket: {want: deny, rule: standalone/jar-scheme, untried: "The lab has no S3", spec: {mode: standalone, job: {jarURI: "s3://b/job.jar"}}, annotations: {flink-admission/plugins: s3-fs-presto}}
rest-tls-that-the-operator-cannot-read: {want: finding, rule: operator/truststore, untried: "Its stores are placeholders", note: "The passwords come from a Secret, so that config/secret cannot pass this case.",
  options: {security.ssl.rest.enabled: "true", security.ssl.rest.keystore: /certs/keystore.jks, security.ssl.rest.truststore: /certs/truststore.jks,
    kubernetes.env.secretKeyRef: "env:PASS,secret:certs,key:pass",
    kubernetes.jobmanager.entrypoint.args: "-Dsecurity.ssl.rest.keystore-password=$PASS -Dsecurity.ssl.rest.key-password=$PASS -Dsecurity.ssl.rest.truststore-password=$PASS"},
  pod: {volumes: [{name: certs, secret: {secretName: certs}}]}, main: {volumeMounts: [{name: certs, mountPath: /certs}]},
  cluster: [{apiVersion: v1, kind: Secret, metadata: {name: certs}, stringData: {keystore.jks: x, truststore.jks: x, pass: x}}]}
keytab-only-in-the-pods: {want: finding, rule: operator/keytab, sign: 'keytab',
  options: {security.kerberos.login.keytab: /keytabs/orders.keytab, security.kerberos.login.principal: orders@EXAMPLE.ORG},
  pod: {volumes: [{name: keytab, secret: {secretName: keytab}}]}, main: {volumeMounts: [{name: keytab, mountPath: /keytabs}]},
  cluster: [{apiVersion: v1, kind: Secret, metadata: {name: keytab}, stringData: {orders.keytab: x}}]}
entry-class-and-no-jar: {want: deny, rule: job/no-jar, sign: 'NullPointerException.*List.stream', spec: {job: {jarURI: null, entryClass: org.example.Orders}}}
log-file-of-another-name: {want: deny, rule: config/log-files, sign: 'log4j-extra', spec: {logConfiguration: {log4j-extra.properties: "rootLogger.level = WARN\n"}}}
log-file-with-one-logger: {want: warn, rule: config/log-appender,
  spec: {logConfiguration: {log4j-console.properties: "logger.orders.name = org.example\nlogger.orders.level = DEBUG\n"}}}
standalone-taskmanager-env-on-1-7: {want: warn, rule: standalone/taskmanager-env, operator: {version: 1.7.0}, flink: "1.17", spec: {mode: standalone, job: {jarURI: "local:///opt/flink/examples/job.jar"}}, options: {containerized.taskmanager.env.TZ: UTC}}
standalone-ha-with-arguments-on-1-4: {want: finding, rule: standalone/ha, operator: {version: 1.4.0}, flink: "1.16", spec: {mode: standalone, job: {jarURI: "local:///opt/flink/examples/job.jar", args: [--topic, orders]}},
  options: {high-availability: kubernetes, high-availability.storageDir: "s3://b/ha"}, annotations: {flink-admission/plugins: s3-fs-presto}}
dropped-state-with-last-state: {want: warn, rule: state/non-restored, untried: "It shows at an upgrade", spec: {image: "flink:1.20.3", job: {upgradeMode: last-state, allowNonRestoredState: true}},
  options: {high-availability.type: kubernetes, high-availability.storageDir: "s3://b/ha", execution.checkpointing.dir: "s3://b/checkpoints"}, annotations: {flink-admission/plugins: s3-fs-presto}}
autoscaler-on-2: {want: warn, rule: job/autoscaler-overrides, untried: "It shows at a rescale", flink: "2.2", spec: {image: "flink:2.2.1"}, options: {job.autoscaler.enabled: "true", jobmanager.scheduler: adaptive}}
replicas-replace-parallelism: {want: warn, rule: job/parallelism-replaced, spec: {mode: standalone, taskManager: {replicas: 3}, job: {parallelism: 2, jarURI: "local:///opt/flink/examples/job.jar", entryClass: Idle}}}
session-jobs-own-directories-on-1-7: {want: deny, rule: state/checkpoint-dir, operator: {version: 1.7.0}, flink: "1.17", annotations: {flink-admission/plugins: s3-fs-presto},
  session: {job: {upgradeMode: savepoint}, flinkConfiguration: {state.checkpoints.dir: "s3://b/checkpoints", state.savepoints.dir: "s3://b/savepoints"}}}

# Their neighbours, which work.
standalone-jar-over-https: {want: admit, untried: "Nothing serves the jar", spec: {mode: standalone, job: {jarURI: "https://jars.example.org/job.jar", entryClass: org.example.Orders}}}
keytab-with-the-decorator-off: {want: nothing, untried: "The lab has no Kerberos",
  options: {security.kerberos.login.keytab: /keytabs/orders.keytab, security.kerberos.login.principal: orders@EXAMPLE.ORG, kubernetes.decorator.kerberos-mount.enabled: "false"},
  pod: {volumes: [{name: keytab, secret: {secretName: keytab}}]}, main: {volumeMounts: [{name: keytab, mountPath: /keytabs}]},
  cluster: [{apiVersion: v1, kind: Secret, metadata: {name: keytab}, stringData: {orders.keytab: x}}]}
python-job-with-no-jar: {want: nothing, untried: "No such image in the lab", spec: {image: "registry.example.org/orders:7", job: {jarURI: null, entryClass: org.apache.flink.client.python.PythonDriver, args: [-py, /app/orders.py]}}}
standalone-with-no-jar: {want: admit, untried: "No such image in the lab", spec: {mode: standalone, image: "registry.example.org/orders:7", job: {jarURI: null, entryClass: org.example.Orders}}}
whole-log-file: {want: nothing,
  spec: {logConfiguration: {log4j-console.properties: "rootLogger.level = INFO\nrootLogger.appenderRef.out.ref = Out\nappender.out.name = Out\nappender.out.type = CONSOLE\n"}}}
standalone-taskmanager-env-on-1-8: {want: nothing, operator: {version: 1.8.0}, flink: "1.17", spec: {mode: standalone, job: {jarURI: "local:///opt/flink/examples/job.jar"}}, options: {containerized.taskmanager.env.TZ: UTC}}
autoscaler-on-1: {want: nothing, options: {job.autoscaler.enabled: "true", jobmanager.scheduler: adaptive}}
replicas-that-agree: {want: nothing, spec: {mode: standalone, taskManager: {replicas: 2}, job: {parallelism: 4, jarURI: "local:///opt/flink/examples/job.jar", entryClass: Idle}}, options: {taskmanager.numberOfTaskSlots: "2"}}
session-jobs-own-directories-on-1-8: {want: admit, operator: {version: 1.8.0}, flink: "1.17", annotations: {flink-admission/plugins: s3-fs-presto},
  session: {job: {upgradeMode: savepoint}, flinkConfiguration: {state.checkpoints.dir: "s3://b/checkpoints", state.savepoints.dir: "s3://b/savepoints"}}}
