# Alert rules for dnsd. They expect the replicas of one installation to be
# scraped as one job whose name begins with "dnsd". docs/troubleshooting.md has
# a section for each.
groups:
  - name: dnsd
    rules:
      - alert: DnsdDown
        expr: max by (job) (up{job=~"dnsd.*"}) == 0 or absent(up{job=~"dnsd.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of dnsd answers, so DNS does not follow the fleet.

      # One replica that works is enough.
      - alert: DnsdStalled
        expr: time() - max by (job) (dnsd_last_successful_pass_timestamp_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: dnsd cannot read the fleet or a zone. Run dnsd doctor.

      # A fleet that keeps changing can always have some name pending.
      - alert: DnsdWritesStuck
        expr: min by (job) (dnsd_pending_names) > 0 and sum by (job) (increase(dnsd_changes_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Names are waiting and none is written. Run dnsd status.

      # A pause is deliberate, and has a slower alert of its own.
      - alert: DnsdProblems
        expr: max by (job, kind) (dnsd_problems{kind!~"paused|hook"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: dnsd has a problem of the kind {{ $labels.kind }}. Run dnsd status.

      - alert: DnsdPaused
        expr: max by (job) (dnsd_problems{kind="paused"}) > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: A group has been paused for hours, and its names may point at instances that are gone.

      # Events are best effort, and each goes to one replica only, so a few
      # unannounced repairs among many events are normal.
      - alert: DnsdEventsLost
        expr: >-
          sum by (job) (increase(dnsd_unannounced_repairs_total[1h]))
            > sum by (job) (increase(dnsd_messages_total{fate="hinted"}[1h])) / 4
          and on (job) dnsd_info{queue="true"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Instances come and go with no event, so DNS lags by a poll. Run dnsd doctor.

      - alert: DnsdHookOverdue
        expr: sum by (job) (increase(dnsd_overdue_hooks_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A lifecycle hook was released without its DNS change.

      - alert: DnsdThrottled
        expr: sum by (job, service) (rate(dnsd_aws_throttles_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: AWS keeps throttling dnsd's calls to {{ $labels.service }}.
