{{- $name := include "flink-admission.name" . -}}
{{- $selfManaged := eq .Values.tls.mode "self-managed" -}}
{{- $clientCA := .Values.tls.clientCA -}}
{{- /* `helm upgrade --reuse-values` leaves out the values that the installed chart did not have. */ -}}
{{- $port := .Values.port | default 8443 | int -}}
{{- $healthPort := .Values.healthPort | default 8080 | int -}}
{{- if eq $port $healthPort -}}
  {{- fail "port and healthPort are the same, so the server could not start. Change one of them." -}}
{{- end -}}
{{- if and .Values.hostNetwork (has 10250 (list $port $healthPort)) -}}
  {{- fail "With hostNetwork, port 10250 is taken by the kubelet, so the server could not start. Choose another port." -}}
{{- end -}}
{{- $security := dict "runAsNonRoot" true -}}
{{- /* OpenShift's `restricted` SCC refuses any seccomp profile, and `restricted-v2` fills in this one itself. */ -}}
{{- $openshift := or (eq .Values.tls.mode "openshift") (.Capabilities.APIVersions.Has "security.openshift.io/v1") -}}
{{- if and (not $openshift) (semverCompare ">=1.19-0" .Capabilities.KubeVersion.Version) -}}
  {{- $_ := set $security "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A node has room for one replica on these ports, so an extra one might never be scheduled.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "flink-admission.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "flink-admission.selector" . | nindent 8 }}
        # The server's own pods must never wait for the server.
        flink-admission/inject: "false"
        {{- with omit .Values.podLabels "flink-admission/inject" "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      securityContext:
        {{- mergeOverwrite $security .Values.podSecurityContext | toYaml | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: flink-admission
          image: {{ include "flink-admission.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=[::]:{{ $port }}
            - --health-listen=[::]:{{ $healthPort }}
            - --config=/etc/flink-admission/config.yaml
            - --audit-lease={{ $name }}
            {{- if $selfManaged }}
            - --tls-secret={{ include "flink-admission.secret" . }}
            - --service-name={{ $name }}
            - --registration={{ $name }}
            - --pod-registration={{ include "flink-admission.podWebhooks" . }}
            {{- else }}
            - --tls-cert=/etc/flink-admission-tls/tls.crt
            - --tls-key=/etc/flink-admission-tls/tls.key
            {{- end }}
            {{- if $clientCA.configMap }}
            - --client-ca=/etc/flink-admission-client-ca/{{ $clientCA.key }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, protocol: TCP, containerPort: {{ $port }}}
            - {name: metrics, protocol: TCP, containerPort: {{ $healthPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          # Whole directories, since the kubelet never refreshes a subPath.
          volumeMounts:
            - {name: config, mountPath: /etc/flink-admission, readOnly: true}
            {{- if not $selfManaged }}
            - {name: tls, mountPath: /etc/flink-admission-tls, readOnly: true}
            {{- end }}
            {{- if $clientCA.configMap }}
            - {name: client-ca, mountPath: /etc/flink-admission-client-ca, readOnly: true}
            {{- end }}
            {{- range $index, $map := .Values.configMaps }}
            - {name: config-map-{{ $index }}, mountPath: {{ quote $map.mountPath }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if not $selfManaged }}
        - name: tls
          secret: {secretName: {{ include "flink-admission.secret" . | quote }}}
        {{- end }}
        {{- if $clientCA.configMap }}
        - name: client-ca
          configMap: {name: {{ quote $clientCA.configMap }}}
        {{- end }}
        {{- range $index, $map := .Values.configMaps }}
        - name: config-map-{{ $index }}
          configMap: {name: {{ quote $map.name }}, optional: true}
        {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "flink-admission.selector" . | nindent 14 }}
        {{- end }}
      {{- if include "flink-admission.ownsPriorityClass" . }}
      priorityClassName: {{ include "flink-admission.name" . }}
      {{- end }}
      {{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
