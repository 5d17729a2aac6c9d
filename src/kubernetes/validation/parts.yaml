# Valid parts of a pod, which between them use the fields of the API, modelled or not.
# `dice.rs` damages them and merges them into `base`.
base:
  metadata: {labels: {app: job}}
  spec:
    containers: [{name: main, image: "flink:1.20"}]
    volumes: [{name: data, emptyDir: {}}, {name: claim, persistentVolumeClaim: {claimName: state}}]

metadata:
  - labels: {owner: data-team, app.kubernetes.io/version: 1.2.3}
  - labels: {example.org/Tier: "", zone: A_1}
  - annotations: {prometheus.io/scrape: "true", Example.ORG/note: "any text: at all"}
  - annotations: {controller.kubernetes.io/pod-deletion-cost: "-100"}
  - annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default}
  - annotations: {container.seccomp.security.alpha.kubernetes.io/main: localhost/profiles/a.json}
  - annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}
  - finalizers: [example.org/keep]

spec:
  - {restartPolicy: Always, terminationGracePeriodSeconds: 60, schedulerName: volcano}
  - {restartPolicy: Never, activeDeadlineSeconds: 600}
  - {restartPolicy: OnFailure, enableServiceLinks: false, imagePullSecrets: [{name: registry}]}
  - {serviceAccountName: flink, automountServiceAccountToken: false}
  - {serviceAccount: flink}
  - {priorityClassName: high, preemptionPolicy: Never}
  - {runtimeClassName: gvisor}
  - {hostname: job, subdomain: jobs, setHostnameAsFQDN: true}
  - {nodeName: node-1.example.org}
  - {hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet}
  - hostNetwork: true
    containers: [{name: proxy, image: envoy, ports: [{containerPort: 80, hostPort: 80}, {containerPort: 443}]}]
    initContainers: [{name: probe, image: busybox, ports: [{containerPort: 80, hostPort: 80}]}]
  - {hostPID: true, hostIPC: true, shareProcessNamespace: false}
  - {shareProcessNamespace: true, hostPID: false}
  - {hostUsers: false, hostNetwork: false}
  - {os: {name: linux}}
  - {os: {name: windows}, securityContext: {windowsOptions: {runAsUserName: ContainerUser}}}
  - {hostnameOverride: job.example.org}
  - {overhead: {cpu: 250m}, runtimeClassName: kata}
  - {dnsPolicy: None, dnsConfig: {nameservers: [10.0.0.10, "fd00::a"]}}
  - {dnsPolicy: Default, dnsConfig: {searches: [svc.example.org, example.org.], options: [{name: ndots, value: "2"}]}}
  - {dnsPolicy: ClusterFirst, dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3], searches: [a, b, c, d, e, f]}}
  - hostAliases: [{ip: 10.1.2.3, hostnames: [kafka, kafka.example.org]}]
  - readinessGates: [{conditionType: example.org/ready}]
  - schedulingGates: [{name: example.org/quota}]
  - resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}, {name: nic, resourceClaimName: nic-1}]
    containers: [{name: model, image: model, resources: {claims: [{name: gpu}]}}]
  - resources: {requests: {cpu: "2", memory: 4Gi}, limits: {cpu: "4", memory: 4Gi}}
  - securityContext: {runAsUser: 9999, runAsGroup: 9999, runAsNonRoot: true, fsGroup: 9999, fsGroupChangePolicy: OnRootMismatch}
  - securityContext: {supplementalGroups: [1, 2], supplementalGroupsPolicy: Strict, seLinuxChangePolicy: Recursive}
  - securityContext: {seccompProfile: {type: RuntimeDefault}, seLinuxOptions: {level: "s0:c1"}}
  - securityContext: {seccompProfile: {type: Localhost, localhostProfile: a.json}, appArmorProfile: {type: Unconfined}}
  - securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shm_rmid_forced, value: "1"}]}
  - volumes: [{name: jars, image: {reference: "jars:1"}}]
    containers: [{name: reader, image: busybox, volumeMounts: [{name: jars, mountPath: /jars}, {name: data, mountPath: /data}]}]
  - nodeSelector: {pool: flink, kubernetes.io/arch: amd64}
  - tolerations: [{key: dedicated, operator: Equal, value: flink, effect: NoSchedule}]
  - tolerations: [{operator: Exists}, {key: example.org/spot, effect: PreferNoSchedule}]
  - tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]
  - affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: spot, operator: DoesNotExist}]
  - affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
              matchExpressions: [{key: cores, operator: Lt, values: ["64"]}]
  - affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 10, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["8"]}]}}
  - affinity:
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: kafka}}, namespaces: [kafka]}
  - affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector: {matchExpressions: [{key: component, operator: NotIn, values: [jobmanager]}]}
              namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
  - affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, labelSelector: {matchLabels: {tier: a}}, matchLabelKeys: [app], mismatchLabelKeys: [owner]}
  - topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: job}}}
  - topologySpreadConstraints:
      - maxSkew: 2
        topologyKey: zone
        whenUnsatisfiable: DoNotSchedule
        minDomains: 3
        nodeAffinityPolicy: Honor
        nodeTaintsPolicy: Ignore
        labelSelector: {matchExpressions: [{key: tier, operator: In, values: [a]}]}
        matchLabelKeys: [app]

volume:
  - emptyDir: {medium: Memory, sizeLimit: 1Gi}
  - configMap: {name: queries, defaultMode: 420, optional: true, items: [{key: a.sql, path: sql/a.sql, mode: 256}]}
  - secret: {secretName: tls, defaultMode: 288, items: [{key: tls.crt, path: tls.crt}]}
  - persistentVolumeClaim: {claimName: state, readOnly: true}
  - hostPath: {path: /var/log, type: DirectoryOrCreate}
  - nfs: {server: nfs.example.org, path: /exports}
  - csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {class: vault}, nodePublishSecretRef: {name: vault}}
  - downwardAPI:
      defaultMode: 420
      items:
        - {path: labels, fieldRef: {fieldPath: metadata.labels}, mode: 256}
        - {path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}
  - projected:
      defaultMode: 420
      sources:
        - secret: {name: tls, items: [{key: tls.crt, path: tls.crt}]}
        - configMap: {name: ca, items: [{key: ca.crt, path: ca.crt}]}
  - projected:
      sources:
        - serviceAccountToken: {path: token, audience: sts, expirationSeconds: 3600}
        - downwardAPI: {items: [{path: note, fieldRef: {fieldPath: "metadata.annotations['Example.ORG/note']"}}]}
  - ephemeral:
      volumeClaimTemplate:
        metadata: {labels: {use: scratch}}
        spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeMode: Filesystem, resources: {requests: {storage: 10Gi}}}
  - ephemeral:
      volumeClaimTemplate:
        spec:
          accessModes: [ReadWriteOncePod]
          resources: {requests: {storage: 1G}}
          selector: {matchLabels: {disk: ssd}}
          dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: monday}
  - image: {reference: "registry.example.org/jars:1", pullPolicy: IfNotPresent}
  - awsElasticBlockStore: {volumeID: vol-1, partition: 1}
  - gcePersistentDisk: {pdName: disk}
  - azureFile: {secretName: azure, shareName: state}
  - cephfs: {monitors: ["10.0.0.1:6789"]}
  - gitRepo: {repository: "https://git.example.org/jobs", directory: jobs}
  - flexVolume: {driver: example.org/lvm}
  - iscsi: {targetPortal: "10.0.0.1:3260", iqn: "iqn.2001-04.org.example:disk", lun: 0}
  - azureDisk: {diskName: state, diskURI: /subscriptions/a/disks/state, kind: Managed}
  - projected: {sources: [{clusterTrustBundle: {name: roots, path: roots.pem}}]}

container:
  - {imagePullPolicy: Always, command: [sh], args: [-c, id], workingDir: /opt, stdin: true, tty: true}
  - {imagePullPolicy: IfNotPresent, terminationMessagePolicy: FallbackToLogsOnError, terminationMessagePath: /tmp/end}
  - {resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}
  - {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
  - ports: [{name: metrics, containerPort: 9249}, {name: jmx-1, containerPort: 9999, protocol: SCTP}]
  - ports: [{containerPort: 8125, hostPort: 8125, protocol: UDP}, {containerPort: 8125, hostPort: 8125}]
  - ports: [{name: web, containerPort: 80, hostPort: 8080, hostIP: 127.0.0.1, protocol: TCP}]
  - env: [{name: TZ, value: UTC}, {name: my.env-name}]
  - env: [{name: KEY, valueFrom: {secretKeyRef: {name: s3, key: access-key, optional: true}}}]
  - env: [{name: LEVEL, value: "", valueFrom: {configMapKeyRef: {name: log.settings, key: .level}}}]
  - env: [{name: IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}]
  - env: [{name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}]
  - env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
  - env: [{name: MEMORY, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}]
  - env: [{name: TOKEN, valueFrom: {fileKeyRef: {volumeName: data, path: app.env, key: TOKEN}}}]
  - envFrom: [{configMapRef: {name: settings}, prefix: APP_}, {secretRef: {name: s3, optional: true}}]
  - volumeMounts: [{name: data, mountPath: /data}, {name: data, mountPath: /data/, subPath: a/b}]
  - volumeMounts: [{name: data, mountPath: /logs, subPathExpr: $(POD), mountPropagation: HostToContainer}]
  - volumeMounts: [{name: claim, mountPath: /state, readOnly: true, recursiveReadOnly: IfPossible, mountPropagation: None}]
  - {volumeMounts: [{name: data, mountPath: /mnt, mountPropagation: Bidirectional}], securityContext: {privileged: true}}
  - {volumeDevices: [{name: claim, devicePath: /dev/xvda}], volumeMounts: [{name: data, mountPath: /scratch}]}
  - resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "1", memory: 1Gi}}
  - resources: {requests: {ephemeral-storage: 1G}, limits: {ephemeral-storage: 2G}}
  - resources: {requests: {nvidia.com/gpu: "1"}, limits: {nvidia.com/gpu: "1"}}
  - resources: {limits: {hugepages-2Mi: 100Mi, memory: 2Gi}}
  - securityContext: {allowPrivilegeEscalation: false, privileged: false, capabilities: {drop: [ALL], add: [SYS_ADMIN]}}
  - securityContext: {runAsUser: 1000, runAsGroup: 0, readOnlyRootFilesystem: true, procMount: Default}
  - securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Localhost, localhostProfile: flink}}

# These are valid in any container but a plain init container.
probe:
  - livenessProbe: {httpGet: {port: 8081, path: /config, scheme: HTTP}, initialDelaySeconds: 30, periodSeconds: 10, successThreshold: 1}
  - livenessProbe: {exec: {command: [cat, /tmp/ok]}, terminationGracePeriodSeconds: 5}
  - readinessProbe: {tcpSocket: {port: rest}, successThreshold: 2, timeoutSeconds: 3}
  - readinessProbe: {httpGet: {port: rest, scheme: HTTPS, host: localhost, httpHeaders: [{name: X-Probe, value: "1"}]}}
  - startupProbe: {grpc: {port: 9000, service: health}, failureThreshold: 30}
  - startupProbe: {tcpSocket: {port: 6123}, successThreshold: 1}
  - lifecycle: {postStart: {exec: {command: [id]}}, preStop: {httpGet: {port: 15000, path: /quit}}}
  - lifecycle: {preStop: {sleep: {seconds: 10}}}
