# One scrape job to a consumer group, with "misinfo" in its name. Critical alerts are meant to page.
groups:
  - name: misinfo-workers
    rules:
      # A partition that has just moved may be reported by two workers.
      - record: job:misinfo_lag_records:sum
        expr: sum by (job) (max by (job, partition) (misinfo_lag_records))

      - alert: MisinfoDown
        expr: max by (job) (up{job=~".*misinfo.*"}) == 0 or absent(up{job=~".*misinfo.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker answers, so no post is being judged.
          runbook: docs/operations.md#misinfodown

      - alert: MisinfoNotReady
        expr: max by (job) (misinfo_ready) == 0 unless on (job) misinfo_partition_paused == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready. /readyz says what they wait for.
          runbook: docs/operations.md#misinfonotready

      - alert: MisinfoWorkerDown
        expr: |
          (up{job=~".*misinfo.*"} == 0 or on (job, instance) misinfo_ready == 0)
          and on (job) misinfo_ready == 1
          unless on (job, instance) misinfo_partition_paused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready, while other workers serve."
          runbook: docs/operations.md#misinfoworkerdown

      - alert: MisinfoRestarting
        expr: max by (job) (changes(process_start_time_seconds{job=~".*misinfo.*"}[30m])) >= 4
        labels: {severity: critical}
        annotations:
          summary: A worker has restarted {{ $value }} times in 30 minutes.
          runbook: docs/operations.md#misinforestarting

      - alert: MisinfoStalled
        expr: |
          count by (job) (
            sum by (job, instance) (rate(misinfo_records_total[5m])) == 0
            and on (job, instance) misinfo_lag_records > 0
            unless on (job, instance) misinfo_partition_paused == 1
          )
          and on (job) misinfo_ready == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Workers that have posts waiting and judge none: {{ $value }}."
          runbook: docs/operations.md#misinfostalled

      # One burst makes the slope positive for less than its window, which `for` outlasts.
      - alert: MisinfoLagGrowing
        expr: job:misinfo_lag_records:sum > 1000 and deriv(job:misinfo_lag_records:sum[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The lag has grown for 15 minutes, to {{ $value | humanize }} records.
          runbook: docs/operations.md#misinfolaggrowing

      # Without lag the posts were old when they arrived. A restart must not end it and page again.
      - alert: MisinfoLate
        expr: |
          histogram_quantile(0.95, sum by (job, le) (rate(misinfo_verdict_latency_seconds_bucket[5m]))) > 60
          and max_over_time(job:misinfo_lag_records:sum[5m]) > 100
        for: 10m
        keep_firing_for: 15m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of verdicts come more than a minute after their posts.
          runbook: docs/operations.md#misinfolate

      - alert: MisinfoPartitionPaused
        expr: sum by (job) (misinfo_partition_paused) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Partitions paused because their records cannot be read: {{ $value }}."
          runbook: docs/operations.md#misinfopartitionpaused

      - alert: MisinfoDeadLetters
        expr: |
          sum by (job) (increase(misinfo_records_total{outcome="dead"}[15m])) > 10
          and sum by (job) (rate(misinfo_records_total{outcome="dead"}[15m]))
            > 0.01 * sum by (job) (rate(misinfo_records_total{outcome!="ignored"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of posts are going to the dead topic.
          runbook: docs/operations.md#misinfodeadletters

      # A new worker may find the gap before its first scrape, which `increase` would not see.
      - alert: MisinfoPostsExpired
        expr: |
          sum by (job) (
            misinfo_deleted_offsets_total unless last_over_time(misinfo_deleted_offsets_total[1d] offset 15m)
            or increase(misinfo_deleted_offsets_total[15m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted about {{ $value | humanize }} offsets before they were judged.
          runbook: docs/operations.md#misinfopostsexpired

      - alert: MisinfoReloadFailed
        expr: misinfo_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload its models, and serves the old ones."
          runbook: docs/operations.md#misinforeloadfailed

  # These compare the last 30 minutes with the day before them, given enough posts in both.
  - name: misinfo-model
    rules:
      - record: job:misinfo_skipped:ratio30m
        expr: |
          sum by (job) (increase(misinfo_skipped_verdicts_total[30m]))
          / (sum by (job) (increase(misinfo_verdicts_total[30m])) > 500)
      - record: job:misinfo_skipped:ratio1d
        expr: |
          sum by (job) (increase(misinfo_skipped_verdicts_total[1d] offset 30m))
          / (sum by (job) (increase(misinfo_verdicts_total[1d] offset 30m)) > 2000)
      - record: job:misinfo_ignored:ratio30m
        expr: |
          sum by (job) (increase(misinfo_records_total{outcome="ignored"}[30m]))
          / (sum by (job) (increase(misinfo_records_total[30m])) > 500)
      - record: job:misinfo_ignored:ratio1d
        expr: |
          sum by (job) (increase(misinfo_records_total{outcome="ignored"}[1d] offset 30m))
          / (sum by (job) (increase(misinfo_records_total[1d] offset 30m)) > 2000)
      - record: job_task:misinfo_score_count:increase30m
        expr: sum by (job, task) (increase(misinfo_score_count[30m])) > 500
      - record: job_task:misinfo_score_count:increase1d
        expr: sum by (job, task) (increase(misinfo_score_count[1d] offset 30m)) > 2000
      - record: job_task:misinfo_flags:ratio30m
        expr: |
          sum by (job, task) (increase(misinfo_flags_total[30m]))
          / job_task:misinfo_score_count:increase30m
      - record: job_task:misinfo_flags:ratio1d
        expr: |
          sum by (job, task) (increase(misinfo_flags_total[1d] offset 30m))
          / job_task:misinfo_score_count:increase1d
      # The largest gap between the two cumulative distributions (Kolmogorov-Smirnov).
      - record: job_task:misinfo_score:distance
        expr: |
          max by (job, task) (abs(
            sum by (job, task, le) (increase(misinfo_score_bucket[30m]))
              / on (job, task) group_left job_task:misinfo_score_count:increase30m
            - sum by (job, task, le) (increase(misinfo_score_bucket[1d] offset 30m))
              / on (job, task) group_left job_task:misinfo_score_count:increase1d
          ))

      - alert: MisinfoSkippedJumped
        expr: |
          job:misinfo_skipped:ratio30m > job:misinfo_skipped:ratio1d + 0.25
          or job:misinfo_skipped:ratio30m > 0.95
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of posts are skipped as blank or foreign."
          runbook: docs/operations.md#misinfoskippedjumped

      # Most of a firehose is ignored as a rule, so it also counts if the rest falls to a third.
      - alert: MisinfoIgnoredJumped
        expr: |
          job:misinfo_ignored:ratio30m > job:misinfo_ignored:ratio1d + 0.25
          or job:misinfo_ignored:ratio30m > 1 - (1 - job:misinfo_ignored:ratio1d) / 3
          or job:misinfo_ignored:ratio30m == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are ignored as holding no post."
          runbook: docs/operations.md#misinfoignoredjumped

      - alert: MisinfoFlagRateJumped
        expr: |
          job_task:misinfo_flags:ratio30m > 3 * job_task:misinfo_flags:ratio1d
          and job_task:misinfo_flags:ratio30m * job_task:misinfo_score_count:increase30m > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} flags {{ $value | humanizePercentage }} of posts, over three times its usual rate."
          runbook: docs/operations.md#misinfoflagratejumped

      - alert: MisinfoFlagRateCollapsed
        expr: |
          job_task:misinfo_flags:ratio30m < job_task:misinfo_flags:ratio1d / 3
          and job_task:misinfo_flags:ratio1d * job_task:misinfo_score_count:increase30m > 50
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.task }} flags {{ $value | humanizePercentage }} of posts, under a third of its usual rate."
          runbook: docs/operations.md#misinfoflagratecollapsed

      - alert: MisinfoScoreDrift
        expr: job_task:misinfo_score:distance > 0.15
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "At least {{ $value | humanizePercentage }} of {{ $labels.task }}'s scores have moved, against the day before."
          runbook: docs/operations.md#misinfoscoredrift

      # Each audit stands for all the settled posts that were not drawn.
      - alert: MisinfoCascadeDrifted
        expr: |
          (sum by (job, task, result) (increase(misinfo_cascade_audits_total{result!="agreed"}[6h])) > 10)
          * on (job, task) group_left () (
            sum by (job, task) (increase(misinfo_cascade_posts_total{stage="first"}[6h]))
            / sum by (job, task) (increase(misinfo_cascade_audits_total[6h]))
            / sum by (job, task) (increase(misinfo_flags_total[6h]))
          ) > 0.03
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The first stage of {{ $labels.task }} has {{ $labels.result }} {{ $value | humanizePercentage }} of its flags."
          runbook: docs/operations.md#misinfocascadedrifted
