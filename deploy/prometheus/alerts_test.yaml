# promtool test rules deploy/prometheus/alerts_test.yaml
# Each alert fires for the job "dnsd", and stays silent for the jobs beside it.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: every replica is down
    interval: 1m
    input_series:
      - {series: 'up{job="dnsd"}', values: 0+0x10}
      - {series: 'up{job="dnsd-pair", instance="a"}', values: 0+0x10}
      - {series: 'up{job="dnsd-pair", instance="b"}', values: 1+0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: DnsdDown, exp_alerts: []}
      - eval_time: 6m
        alertname: DnsdDown
        exp_alerts:
          - exp_labels: {job: dnsd, severity: critical}
            exp_annotations:
              summary: No replica of dnsd answers, so DNS does not follow the fleet.

  - name: no replica is discovered
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1+0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: DnsdDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of dnsd answers, so DNS does not follow the fleet.

  - name: no pass succeeds
    interval: 1m
    input_series:
      - {series: 'dnsd_last_successful_pass_timestamp_seconds{job="dnsd"}', values: 0+0x20}
      - {series: 'dnsd_last_successful_pass_timestamp_seconds{job="dnsd-pair", instance="a"}', values: 0+0x20}
      - {series: 'dnsd_last_successful_pass_timestamp_seconds{job="dnsd-pair", instance="b"}', values: 0+60x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: DnsdStalled, exp_alerts: []}
      - eval_time: 12m
        alertname: DnsdStalled
        exp_alerts:
          - exp_labels: {job: dnsd, severity: critical}
            exp_annotations:
              summary: dnsd cannot read the fleet or a zone. Run dnsd doctor.

  - name: names wait and none is written
    interval: 1m
    input_series:
      - {series: 'dnsd_pending_names{job="dnsd"}', values: 3+0x20}
      - {series: 'dnsd_changes_total{job="dnsd", trigger="event"}', values: 7+0x20}
      - {series: 'dnsd_pending_names{job="dnsd-busy"}', values: 3+0x20}
      - {series: 'dnsd_changes_total{job="dnsd-busy", trigger="event"}', values: 0+5x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: DnsdWritesStuck
        exp_alerts:
          - exp_labels: {job: dnsd, severity: critical}
            exp_annotations:
              summary: Names are waiting and none is written. Run dnsd status.

  - name: a conflict and a pause last
    interval: 1m
    input_series:
      - {series: 'dnsd_problems{job="dnsd", kind="conflict"}', values: 1+0x300}
      - {series: 'dnsd_problems{job="dnsd", kind="paused"}', values: 1+0x300}
      - {series: 'dnsd_problems{job="dnsd", kind="tag"}', values: 0+0x300}
    alert_rule_test:
      - {eval_time: 10m, alertname: DnsdProblems, exp_alerts: []}
      - eval_time: 20m
        alertname: DnsdProblems
        exp_alerts:
          - exp_labels: {job: dnsd, severity: warning, kind: conflict}
            exp_annotations:
              summary: dnsd has a problem of the kind conflict. Run dnsd status.
      - {eval_time: 3h, alertname: DnsdPaused, exp_alerts: []}
      - eval_time: 5h
        alertname: DnsdPaused
        exp_alerts:
          - exp_labels: {job: dnsd, severity: warning}
            exp_annotations:
              summary: A group has been paused for hours, and its names may point at instances that are gone.

  - name: the event path is broken
    interval: 1m
    input_series:
      - {series: 'dnsd_info{job="dnsd", queue="true"}', values: 1+0x30}
      - {series: 'dnsd_unannounced_repairs_total{job="dnsd"}', values: 0+0x9 1+0x20}
      - {series: 'dnsd_messages_total{job="dnsd", fate="hinted"}', values: 0+0x30}
      - {series: 'dnsd_info{job="dnsd-polling", queue="false"}', values: 1+0x30}
      - {series: 'dnsd_unannounced_repairs_total{job="dnsd-polling"}', values: 0+0x9 1+0x20}
      - {series: 'dnsd_messages_total{job="dnsd-polling", fate="hinted"}', values: 0+0x30}
      - {series: 'dnsd_info{job="dnsd-busy", queue="true"}', values: 1+0x30}
      - {series: 'dnsd_unannounced_repairs_total{job="dnsd-busy"}', values: 0+0x9 1+0x20}
      - {series: 'dnsd_messages_total{job="dnsd-busy", fate="hinted"}', values: 0+2x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: DnsdEventsLost, exp_alerts: []}
      - eval_time: 25m
        alertname: DnsdEventsLost
        exp_alerts:
          - exp_labels: {job: dnsd, severity: warning}
            exp_annotations:
              summary: Instances come and go with no event, so DNS lags by a poll. Run dnsd doctor.

  - name: a hook runs into its deadline
    interval: 1m
    input_series:
      - {series: 'dnsd_overdue_hooks_total{job="dnsd"}', values: 0+0x4 1+0x60}
    alert_rule_test:
      - eval_time: 6m
        alertname: DnsdHookOverdue
        exp_alerts:
          - exp_labels: {job: dnsd, severity: warning}
            exp_annotations:
              summary: A lifecycle hook was released without its DNS change.
      - {eval_time: 50m, alertname: DnsdHookOverdue, exp_alerts: []}

  - name: throttling lasts
    interval: 1m
    input_series:
      - {series: 'dnsd_aws_throttles_total{job="dnsd", service="route53"}', values: 0+30x30}
      - {series: 'dnsd_aws_throttles_total{job="dnsd", service="ec2"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: DnsdThrottled
        exp_alerts:
          - exp_labels: {job: dnsd, severity: warning, service: route53}
            exp_annotations:
              summary: AWS keeps throttling dnsd's calls to route53.
