# In each case the pod `well` stays quiet, and only the expected alert fires.
rule_files: [rules.yaml]
tests:
  - name: every replica is gone
    interval: 1m
    input_series:
      - {series: 'flink_admission_config_stale{pod="well"}', values: 0x10 stale}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, pod) (ALERTS{alertstate="firing"})', eval_time: 13m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="FlinkAdmissionDown"}', value: 1}]

  - name: the configuration is refused
    interval: 1m
    input_series:
      - &up {series: 'flink_admission_config_stale{pod="well"}', values: 0x30}
      - {series: 'flink_admission_config_stale{pod="ill"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionConfigRefused", pod="ill"}', value: 1}]

  - name: the certificate has six days left
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_certificate_expiry_timestamp_seconds{pod="well"}', values: 691200x30}
      - {series: 'flink_admission_certificate_expiry_timestamp_seconds{pod="starting"}', values: 0x30}
      - {series: 'flink_admission_certificate_expiry_timestamp_seconds{pod="ill"}', values: 518400x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionCertificateExpiring", pod="ill"}', value: 1}]

  - name: reloads keep failing
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_reload_failures_total{pod="well", source="certificate"}', values: 0x25 1x5}
      - {series: 'flink_admission_reload_failures_total{pod="ill", source="certificate"}', values: 0+30x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionCertificateReloadFailing", pod="ill"}', value: 1}]

  - name: access reviews fail
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_access_reviews_total{pod="well", result="refused"}', values: 0+99x30}
      - {series: 'flink_admission_access_reviews_total{pod="well", result="failed"}', values: 0+1x30}
      - {series: 'flink_admission_access_reviews_total{pod="ill", result="allowed"}', values: 0+4x30}
      - {series: 'flink_admission_access_reviews_total{pod="ill", result="failed"}', values: 0+1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionAccessReviewsFailing", pod="ill"}', value: 1}]

  - name: requests are shed
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_rejected_requests_total{pod="well", reason="bad_request"}', values: 0+5x30}
      - {series: 'flink_admission_rejected_requests_total{pod="ill", reason="overloaded"}', values: 0+5x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionSheddingRequests", pod="ill"}', value: 1}]

  - name: answers are slow
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_request_duration_seconds_bucket{pod="well", le="1"}', values: 0+100x30}
      - {series: 'flink_admission_request_duration_seconds_bucket{pod="well", le="+Inf"}', values: 0+100x30}
      - {series: 'flink_admission_request_duration_seconds_bucket{pod="ill", le="1"}', values: 0+90x30}
      - {series: 'flink_admission_request_duration_seconds_bucket{pod="ill", le="5"}', values: 0+100x30}
      - {series: 'flink_admission_request_duration_seconds_bucket{pod="ill", le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="FlinkAdmissionSlow", pod="ill"}', value: 1}]

  - name: a stored resource would be denied, through a change of the auditing replica
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_audit_resources{pod="old", namespace="a", rule="rbac/jobmanager", severity="deny"}', values: 2x8 stale}
      - {series: 'flink_admission_audit_resources{pod="new", namespace="a", rule="rbac/jobmanager", severity="deny"}', values: _x10 2x10 stale}
      - {series: 'flink_admission_audit_resources{pod="new", namespace="b", rule="rbac/jobmanager", severity="waived"}', values: 1x30}
      - {series: 'flink_admission_audit_resources{pod="new", namespace="c", rule="rbac/nodes", severity="warn"}', values: 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: count by (alertname, namespace, rule) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="FlinkAdmissionStoredResourcesFaulty", namespace="a", rule="rbac/jobmanager"}', value: 1}]
      - {expr: *firing, eval_time: 25m, exp_samples: []}

  - name: the audit fails
    interval: 1m
    input_series:
      - *up
      - {series: 'flink_admission_audit_failing{pod="well"}', values: 0x10 1x5 0x20}
      - {series: 'flink_admission_audit_failing{pod="ill"}', values: 1x35}
    promql_expr_test:
      - expr: *firing
        eval_time: 31m
        exp_samples: [{labels: '{alertname="FlinkAdmissionAuditFailing", pod="ill"}', value: 1}]
