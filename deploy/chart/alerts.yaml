# Generated from deploy/alerts/rules.yaml by deploy/generate. Do not edit.
# Prometheus alerts for flink-admission. Test them with `promtool test rules rules_test.yaml`.
groups:
  - name: flink-admission
    rules:
      - alert: FlinkAdmissionDown
        expr: absent(flink_admission_config_stale)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of flink-admission reports metrics.
          description: >-
            If none is running, writes of Flink resources fail and pods that need injection do not start.
            Check the Deployment, then the scrape configuration.

      - alert: FlinkAdmissionCertificateExpiring
        expr: (flink_admission_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The serving certificate expires within a week.
          description: >-
            After that the API server cannot call the webhook. The pod's log, or the certificate's issuer,
            says why it was not renewed.

      - alert: FlinkAdmissionConfigRefused
        expr: flink_admission_config_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The configuration file is refused.
          description: >-
            The previous configuration still applies, but a new pod would not start. Correct the key that the
            pod's log names.

      - alert: FlinkAdmissionCertificateReloadFailing
        expr: rate(flink_admission_reload_failures_total{source="certificate"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate cannot be reloaded or kept up to date.
          description: >-
            The previous certificate is served until it expires. The pod's log has the cause.

      - alert: FlinkAdmissionAccessReviewsFailing
        expr: |-
          sum without (result) (rate(flink_admission_access_reviews_total{result="failed"}[5m]))
            / sum without (result) (rate(flink_admission_access_reviews_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of access reviews fail.
          description: >-
            Permissions go unchecked, or resources are denied if onClusterError says so. Check the API server
            and the webhook's ClusterRole.

      - alert: FlinkAdmissionSheddingRequests
        expr: sum without (reason) (rate(flink_admission_rejected_requests_total{reason=~"overloaded|timeout"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Reviews are turned away or time out.
          description: >-
            Those writes fail, or pass unchecked where the failure policy is Ignore. Add replicas, or check
            the API server's latency.

      - alert: FlinkAdmissionSlow
        expr: histogram_quantile(0.99, rate(flink_admission_request_duration_seconds_bucket[5m])) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one review in a hundred takes over two seconds.
          description: >-
            By default the API server gives up after five. Check its latency for access reviews, and the pod's
            CPU.

      # The window bridges the moment in which no replica audits.
      - alert: FlinkAdmissionStoredResourcesFaulty
        expr: max by (namespace, rule) (max_over_time(flink_admission_audit_resources{severity="deny"}[3m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Flink resources in {{ $labels.namespace }} would now be denied for {{ $labels.rule }}.
          description: >-
            Their jobs may be running, and fail at the next restart or upgrade. For the resources and the fix, run
            kubectl -n {{ $labels.namespace }} get events --field-selector reason=AuditFinding

      - alert: FlinkAdmissionAuditFailing
        expr: flink_admission_audit_failing == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The background audit does not run, or cannot finish a round.
          description: >-
            Admission is not affected, but a stored resource that has become faulty goes unnoticed. The pod's log
            names the missing right or the call that failed.
