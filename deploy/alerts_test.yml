# Run with: promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy flow wakes nobody, and nor does a rebalance or an election
    interval: 1m
    input_series:
      - {series: 'inventory_consumer_ready', values: 1x200}
      - {series: 'inventory_problem{instance="a",problem="drift"}', values: 0x200}
      - {series: 'inventory_problem{instance="a",problem="no_processor"}', values: 0x197 1 0}
      - {series: 'inventory_problem{instance="a",problem="partition_offline",topic="in"}', values: 0x197 1 0}
      - {series: 'inventory_problem{instance="replaced",problem="view_stale"}', values: 0x192 1 stale}
      - {series: 'inventory_consumer_commit_failures_total{instance="a"}', values: 0x195 1x5}
      - {series: 'inventory_consumer_events_total{status="accepted"}', values: 0+57000x200}
      - {series: 'inventory_consumer_events_total{status="duplicate"}', values: 0+3000x200}
      - {series: 'inventory_consumer_duplicate_suppressed_total', values: 0+3000x200}
      - {series: 'inventory_consumer_rejections_total{reason="below_minimum"}', values: 0+5x200}
      - {series: 'inventory_consumer_rejections_total{reason="expired"}', values: 0+5x200}
      - {series: 'inventory_problem{instance="a",problem="order_stuck"}', values: 0x197 1 0}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[200m])', eval_time: 199m, exp_samples: []}

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'inventory_consumer_ready', values: 1x200}
      - {series: 'inventory_problem{instance="a",problem="no_processor"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="partition_stalled"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="lagging"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="order_stuck"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="hold_overdue"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="partition_offline"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="topic_missing"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="topic_damaged"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="unsafe_setting"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="too_few_copies"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="copies_out_of_sync"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="input_lost"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="drift"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="reconciliation_failed"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="no_recent_clean_replay"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="view_stale"}', values: 1x130}
      - {series: 'inventory_problem{instance="a",problem="unchecked"}', values: 1x130}
      - {series: 'inventory_consumer_commit_failures_total{instance="a"}', values: 0+1x130}
      - {series: 'inventory_consumer_events_total{status="duplicate"}', values: 0+6000x130}
      - {series: 'inventory_consumer_duplicate_suppressed_total', values: 0+6000x130}
      - {series: 'inventory_consumer_rejections_total{reason="conflict"}', values: 0x120 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - {labels: '{alertname="LedgerNoProcessor"}', value: 1}
          - {labels: '{alertname="LedgerPartitionStalled"}', value: 1}
          - {labels: '{alertname="LedgerLagging"}', value: 1}
          - {labels: '{alertname="LedgerOrderStuck"}', value: 1}
          - {labels: '{alertname="LedgerHoldsOverdue"}', value: 1}
          - {labels: '{alertname="LedgerPartitionOffline"}', value: 1}
          - {labels: '{alertname="LedgerTopicMissing"}', value: 1}
          - {labels: '{alertname="LedgerTopicDamaged"}', value: 1}
          - {labels: '{alertname="LedgerUnsafeSetting"}', value: 1}
          - {labels: '{alertname="LedgerTooFewCopies"}', value: 1}
          - {labels: '{alertname="LedgerCopiesOutOfSync"}', value: 1}
          - {labels: '{alertname="LedgerInputLost"}', value: 1}
          - {labels: '{alertname="LedgerDrift"}', value: 1}
          - {labels: '{alertname="LedgerReconciliationFailed"}', value: 1}
          - {labels: '{alertname="LedgerNoRecentCleanReplay"}', value: 1}
          - {labels: '{alertname="LedgerViewStale"}', value: 1}
          - {labels: '{alertname="LedgerHealthUnknown"}', value: 1}
          - {labels: '{alertname="LedgerCommitsFailing"}', value: 1}
          - {labels: '{alertname="LedgerDuplicateSpike"}', value: 1}
          - {labels: '{alertname="LedgerRejectingEvents"}', value: 1}

  - name: an alert outlasts its server, and ends when another sees the cause gone
    interval: 1m
    input_series:
      - {series: 'inventory_consumer_ready', values: 1x200}
      - {series: 'inventory_problem{instance="a",problem="partition_stalled",topic="in",partition="3"}', values: 0 1x9 stale}
      - {series: 'inventory_problem{instance="a",problem="unchecked"}', values: 0x10 stale}
      - {series: 'inventory_problem{instance="b",problem="unchecked"}', values: _x20 1x19 0x10}
      - {series: 'inventory_problem{instance="b",problem="partition_stalled",topic="in",partition="3"}', values: _x40 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="LedgerPartitionStalled"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="LedgerPartitionStalled"}', value: 1}
          - {labels: '{alertname="LedgerUnwatched"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 39m
        exp_samples:
          - {labels: '{alertname="LedgerPartitionStalled"}', value: 1}
          - {labels: '{alertname="LedgerHealthUnknown"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: one server's good news does not end another's alert
    interval: 1m
    input_series:
      - {series: 'inventory_consumer_ready', values: 1x200}
      - {series: 'inventory_problem{instance="a",problem="view_stale"}', values: 1x9 stale _ 1x9}
      - {series: 'inventory_problem{instance="b",problem="view_stale"}', values: 0x30}
      - {series: 'inventory_problem{instance="a",problem="too_few_copies",topic="in"}', values: 1x30}
      - {series: 'inventory_problem{instance="b",problem="too_few_copies",topic="in"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="LedgerViewStale"}', value: 1}
          - {labels: '{alertname="LedgerTooFewCopies"}', value: 1}

  - name: silence raises alerts too
    interval: 1m
    input_series:
      - {series: 'up', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="LedgerUnwatched"}', value: 1}
          - {labels: '{alertname="LedgerProcessorsUnwatched"}', value: 1}
