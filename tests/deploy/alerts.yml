# For `promtool test rules`. A series has one sample a minute: 0+600x9 is 0, 600 ... 5400, and
# _ is a missed scrape. Each story ends by listing every alert that fired at any time in it.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [misinfo-workers, misinfo-model]

tests:
  - name: a quiet topic pages no one, though its rare posts are old, foreign, dead or flagged
    interval: 1m
    input_series:
      - &up {series: 'up{job="misinfo",instance="a"}', values: 1x300}
      - &ready {series: 'misinfo_ready{job="misinfo",instance="a"}', values: 1x300}
      - {series: 'misinfo_lag_records{job="misinfo",instance="a",partition="0"}', values: 0x99 1 0x99 1 0x98}
      - {series: 'misinfo_partition_paused{job="misinfo",instance="a",partition="0"}', values: 0x300}
      - {series: 'misinfo_deleted_offsets_total{job="misinfo",instance="a"}', values: 0x300}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="scored"}', values: 0x100 1x100 1+1x98}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="dead"}', values: 0x149 3x150}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="ignored"}', values: 0x49 20x250}
      - {series: 'misinfo_verdicts_total{job="misinfo",instance="a"}', values: 0x100 1x100 1+1x98}
      - {series: 'misinfo_skipped_verdicts_total{job="misinfo",instance="a"}', values: 0x100 1x199}
      - {series: 'misinfo_score_count{job="misinfo",instance="a",task="t"}', values: 0x201 0+1x98}
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0x201 0+1x98}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="60.0"}', values: 0x300}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="300.0"}', values: 0x100 1x100 1+1x98}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="+Inf"}', values: 0x100 1x100 1+1x98}
    promql_expr_test:
      - expr: &fired group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 300m
        exp_samples: []

  - name: a busy topic that goes quiet pages no one
    interval: 1m
    input_series:
      - *up
      - *ready
      - {series: 'misinfo_lag_records{job="misinfo",instance="a",partition="0"}', values: 150x119 0x120}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="scored"}', values: 0+1000x119 120000x120}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="dead"}', values: 0+5x119 600x120}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="ignored"}', values: 0+9000x119 1080000x120}
      - {series: 'misinfo_score_count{job="misinfo",instance="a",task="t"}', values: 0+1000x119 120000x120}
      - {series: 'misinfo_score_bucket{job="misinfo",instance="a",task="t",le="0.5"}', values: 0+980x119 117600x120}
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0+20x119 2400x120}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="1.0"}', values: 0+1000x119 120000x120}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="+Inf"}', values: 0+1000x119 120000x120}
    promql_expr_test:
      - {expr: *fired, eval_time: 240m, exp_samples: []}

  - name: a draining backlog pages once, though the worker is away for a while in the middle
    interval: 1m
    input_series:
      - {series: 'up{job="misinfo",instance="a"}', values: 1x59 0x2 1x117}
      - {series: 'misinfo_ready{job="misinfo",instance="a"}', values: 1x59 stale _x2 0x3 1x113}
      - {series: 'misinfo_lag_records{job="misinfo",instance="a",partition="0"}', values: 0x19 90000-1000x39 stale _x6 57000-1000x57 0x55}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="scored"}', values: 0+100x19 2000+1100x39 stale _x2 0x3 0+1100x57 63800+100x55}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="60.0"}', values: 0+100x19 2000x39 stale _x2 0x61 0+100x55}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="7200.0"}', values: &all 0+100x19 2000+1100x39 stale _x2 0x3 0+1100x57 63800+100x55}
      - {series: 'misinfo_verdict_latency_seconds_bucket{job="misinfo",le="+Inf"}', values: *all}
    promql_expr_test:
      - {expr: *fired, eval_time: 180m, exp_samples: [{labels: '{alertname="MisinfoLate"}', value: 1}]}
      # How many times it began to fire, and that it has ended.
      - expr: count_over_time((ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)[1d:1m])
        eval_time: 180m
        exp_samples: [{labels: '{alertname="MisinfoLate",alertstate="firing",job="misinfo",severity="critical"}', value: 1}]
      - {expr: ALERTS, eval_time: 180m, exp_samples: []}

  - name: a lag that keeps growing warns
    interval: 1m
    input_series:
      - *up
      - *ready
      - &busy {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="scored"}', values: 0+1000x300}
      - {series: 'misinfo_lag_records{job="misinfo",instance="a",partition="0"}', values: 0+100x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: MisinfoLagGrowing
        exp_alerts:
          - exp_labels: {job: misinfo, severity: warning}
            exp_annotations:
              summary: The lag has grown for 15 minutes, to 3k records.
              runbook: docs/operations.md#misinfolaggrowing
    promql_expr_test:
      - {expr: *fired, eval_time: 60m, exp_samples: [{labels: '{alertname="MisinfoLagGrowing"}', value: 1}]}

  - name: the only worker stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="moderation/misinfo",instance="a"}', values: 1x9 0x30}
    promql_expr_test:
      - {expr: *fired, eval_time: 14m, exp_samples: []}
      - {expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="MisinfoDown"}', value: 1}]}

  - name: every pod is gone, and so is its target
    interval: 1m
    input_series:
      - {series: 'up{job="misinfo",instance="a"}', values: 1x9 stale}
      - {series: 'up{job="other",instance="z"}', values: 1x40}
    promql_expr_test:
      - {expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="MisinfoDown"}', value: 1}]}

  - name: one worker down and one not ready only warn while a third serves
    interval: 1m
    input_series:
      - *up
      - *ready
      - {series: 'up{job="misinfo",instance="b"}', values: 0x30}
      - {series: 'misinfo_ready{job="misinfo",instance="c"}', values: 0x30}
    promql_expr_test:
      - {expr: *fired, eval_time: 30m, exp_samples: [{labels: '{alertname="MisinfoWorkerDown"}', value: 1}]}
      - {expr: count(ALERTS), eval_time: 30m, exp_samples: [{labels: "{}", value: 2}]}

  - name: a broker outage pages once, and not also as a stall
    interval: 1m
    input_series:
      - *up
      - {series: 'misinfo_ready{job="misinfo",instance="a"}', values: 1x9 0x30}
      - &stopped {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="scored"}', values: 0+1000x9 9000x30}
      - &waiting {series: 'misinfo_lag_records{job="misinfo",instance="a",partition="0"}', values: 50x40}
    promql_expr_test:
      - {expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="MisinfoNotReady"}', value: 1}]}

  - name: a stalled worker pages though another is busy
    interval: 1m
    input_series:
      - *up
      - *ready
      - *stopped
      - *waiting
      - {series: 'misinfo_records_total{job="misinfo",instance="b",outcome="scored"}', values: 0+1000x40}
    promql_expr_test:
      - {expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="MisinfoStalled"}', value: 1}]}

  - name: a paused partition pages once, with or without a worker beside it
    interval: 1m
    input_series:
      - *up
      - *stopped
      - *waiting
      - {series: 'misinfo_ready{job="misinfo",instance="a"}', values: 1x9 0x50}
      - {series: 'misinfo_partition_paused{job="misinfo",instance="a",partition="0"}', values: 0x9 1x50}
      - {series: 'misinfo_ready{job="misinfo",instance="b"}', values: 1x29 stale}
    promql_expr_test:
      - {expr: *fired, eval_time: 60m, exp_samples: [{labels: '{alertname="MisinfoPartitionPaused"}', value: 1}]}

  - name: one restart is ordinary, and a crash loop pages
    interval: 1m
    input_series:
      - *up
      - {series: 'process_start_time_seconds{job="misinfo",instance="a"}', values: 0x9 1x39 2x4 3x4 4x4 5x4}
    promql_expr_test:
      - {expr: *fired, eval_time: 45m, exp_samples: []}
      - {expr: *fired, eval_time: 69m, exp_samples: [{labels: '{alertname="MisinfoRestarting"}', value: 1}]}

  - name: dead letters warn, however many records are ignored
    interval: 1m
    input_series:
      - *up
      - *busy
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="ignored"}', values: 0+9000x40}
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="dead"}', values: 0x9 0+30x30}
    promql_expr_test:
      - {expr: *fired, eval_time: 40m, exp_samples: [{labels: '{alertname="MisinfoDeadLetters"}', value: 1}]}

  - name: expired posts page for a while, even if they were counted before the first scrape
    interval: 1m
    input_series:
      - *up
      - {series: 'misinfo_deleted_offsets_total{job="misinfo",instance="a"}', values: 0x59 70x30}
      - {series: 'misinfo_deleted_offsets_total{job="misinfo",instance="b"}', values: _x10 500x80}
    promql_expr_test:
      - {expr: &firing 'group by (alertname) (ALERTS{alertstate="firing"})', eval_time: 11m, exp_samples: &expired [{labels: '{alertname="MisinfoPostsExpired"}', value: 1}]}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
      - {expr: *firing, eval_time: 61m, exp_samples: *expired}

  - name: a failed reload warns until one succeeds
    interval: 1m
    input_series:
      - *up
      - {series: 'misinfo_reload_failed{job="misinfo",instance="a"}', values: 0x4 1x4 0x4}
    promql_expr_test:
      - {expr: *fired, eval_time: 14m, exp_samples: [{labels: '{alertname="MisinfoReloadFailed"}', value: 1}]}
      - {expr: *firing, eval_time: 14m, exp_samples: []}

  - name: a steady 40% skipped is ordinary, and a jump to 80% pages
    interval: 1m
    input_series:
      - *up
      - &verdicts {series: 'misinfo_verdicts_total{job="misinfo",instance="a"}', values: 0+1000x180}
      - {series: 'misinfo_skipped_verdicts_total{job="misinfo",instance="a",reason="language"}', values: 0+400x119 48000+800x60}
    promql_expr_test:
      - {expr: *fired, eval_time: 120m, exp_samples: []}
      - {expr: *fired, eval_time: 180m, exp_samples: [{labels: '{alertname="MisinfoSkippedJumped"}', value: 1}]}

  - name: everything skipped or ignored from the first minute pages without a day to compare with
    interval: 1m
    input_series:
      - *up
      - *verdicts
      - {series: 'misinfo_skipped_verdicts_total{job="misinfo",instance="a",reason="empty"}', values: 0+1000x25}
      - {series: 'misinfo_records_total{job="misinfo-2",instance="b",outcome="ignored"}', values: 0+1000x25}
    promql_expr_test:
      - expr: *fired
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="MisinfoSkippedJumped"}', value: 1}
          - {labels: '{alertname="MisinfoIgnoredJumped"}', value: 1}

  - name: ignored records jump from none to 40%, and on a firehose from 90% to 99%
    interval: 1m
    input_series:
      - *up
      - *busy
      - {series: 'misinfo_records_total{job="misinfo",instance="a",outcome="ignored"}', values: 0x119 0+667x60}
      - {series: 'misinfo_records_total{job="misinfo-2",instance="b",outcome="scored"}', values: 0+1000x119 120000+100x60}
      - {series: 'misinfo_records_total{job="misinfo-2",instance="b",outcome="ignored"}', values: 0+9000x180}
    promql_expr_test:
      - {expr: *fired, eval_time: 120m, exp_samples: []}
      - {expr: *fired, eval_time: 170m, exp_samples: [{labels: '{alertname="MisinfoIgnoredJumped"}', value: 1}]}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 165m, exp_samples: [{labels: "{}", value: 2}]}

  - name: the flag rate goes from 2% to 10%
    interval: 1m
    input_series:
      - *up
      - &scores {series: 'misinfo_score_count{job="misinfo",instance="a",task="t"}', values: 0+1000x300}
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0+20x119 2400+100x60}
    promql_expr_test:
      - {expr: *fired, eval_time: 180m, exp_samples: [{labels: '{alertname="MisinfoFlagRateJumped"}', value: 1}]}

  - name: the flag rate goes from 2% to nothing
    interval: 1m
    input_series:
      - *up
      - *scores
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0+20x119 2400x60}
    promql_expr_test:
      - {expr: *fired, eval_time: 180m, exp_samples: [{labels: '{alertname="MisinfoFlagRateCollapsed"}', value: 1}]}

  - name: a task that flags a handful may stop or burst, and no one is told
    interval: 1m
    input_series:
      - *up
      - *scores
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0x29 10x29 20x119 60x60}
    promql_expr_test:
      - {expr: *fired, eval_time: 240m, exp_samples: []}

  - name: scores drift under the threshold, where the flag rate shows nothing
    interval: 1m
    input_series:
      - *up
      - *scores
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0+20x240}
      - {series: 'misinfo_score_bucket{job="misinfo",instance="a",task="t",le="0.1"}', values: 0+800x179 144000+450x60}
      - {series: 'misinfo_score_bucket{job="misinfo",instance="a",task="t",le="0.5"}', values: 0+980x240}
    promql_expr_test:
      - {expr: *fired, eval_time: 180m, exp_samples: []}
      - {expr: *fired, eval_time: 240m, exp_samples: [{labels: '{alertname="MisinfoScoreDrift"}', value: 1}]}

  - name: a first stage goes from losing 1% of the flags to losing 10%
    interval: 1m
    input_series:
      - {series: 'up{job="misinfo",instance="a"}', values: 1x720}
      - {series: 'misinfo_flags_total{job="misinfo",instance="a",task="t"}', values: 0+10000x720}
      - {series: 'misinfo_cascade_posts_total{job="misinfo",instance="a",task="t",stage="first"}', values: 0+100000x720}
      - {series: 'misinfo_cascade_audits_total{job="misinfo",instance="a",task="t",result="agreed"}', values: 0+995x720}
      - {series: 'misinfo_cascade_audits_total{job="misinfo",instance="a",task="t",result="lost"}', values: 0+1x359 360+10x360}
    promql_expr_test:
      - {expr: *fired, eval_time: 360m, exp_samples: []}
      - {expr: *fired, eval_time: 540m, exp_samples: [{labels: '{alertname="MisinfoCascadeDrifted"}', value: 1}]}
