# Run with: promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a busy, healthy flow wakes nobody
    interval: 1m
    input_series:
      - {series: 'inventory_flow_lag{topic="in",partition="0"}', values: 500x200}
      - {series: 'inventory_flow_offset{topic="in",partition="0"}', values: 0+60000x200}
      - {series: 'inventory_flow_lag{topic="in",partition="1"}', values: 0x200}
      - {series: 'inventory_flow_offset{topic="in",partition="1"}', values: 7x200}
      - {series: 'inventory_consumer_commit_failures_total{instance="a"}', values: 0x195 1x5}
      - {series: 'inventory_consumer_events_total{status="accepted"}', values: 0+57000x200}
      - {series: 'inventory_consumer_events_total{status="duplicate"}', values: 0+3000x200}
      - {series: inventory_consumer_duplicate_suppressed_total, values: 0+3000x200}
      - {series: 'inventory_consumer_rejections_total{reason="below_minimum"}', values: 0+5x200}
      - {series: inventory_lost_input_last_timestamp_seconds, values: 0x200}
      - {series: inventory_view_ready, values: 1x200}
      - {series: inventory_view_staleness_seconds, values: 0.5x200}
      - {series: inventory_replay_drift_rows, values: 0x200}
      - {series: inventory_reconciliation_failing, values: 0x200}
      - {series: inventory_replay_last_clean_timestamp_seconds, values: 0+60x200}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 199m, exp_samples: []}

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'inventory_flow_lag{topic="in",partition="0"}', values: 20000x30}
      - {series: 'inventory_flow_offset{topic="in",partition="0"}', values: 5x30}
      - {series: 'inventory_consumer_commit_failures_total{instance="a"}', values: 0+1x30}
      - {series: 'inventory_consumer_events_total{status="duplicate"}', values: 0+6000x30}
      - {series: inventory_consumer_duplicate_suppressed_total, values: 0+6000x30}
      - {series: 'inventory_consumer_rejections_total{reason="conflict"}', values: 0x20 1x10}
      - {series: inventory_lost_input_last_timestamp_seconds, values: 60x30}
      - {series: inventory_view_ready, values: 1x30}
      - {series: 'inventory_view_staleness_seconds{instance="b"}', values: 0+60x30}
      - {series: inventory_replay_drift_rows, values: 2x30}
      - {series: inventory_reconciliation_failing, values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="LedgerLagging"}', value: 1}
          - {labels: '{alertname="LedgerPartitionStalled"}', value: 1}
          - {labels: '{alertname="LedgerCommitsFailing"}', value: 1}
          - {labels: '{alertname="LedgerDuplicateSpike"}', value: 1}
          - {labels: '{alertname="LedgerRejectingEvents"}', value: 1}
          - {labels: '{alertname="LedgerInputLost"}', value: 1}
          - {labels: '{alertname="LedgerViewStale"}', value: 1}
          - {labels: '{alertname="LedgerDrift"}', value: 1}
          - {labels: '{alertname="LedgerReconciliationFailed"}', value: 1}

  - name: silence raises alerts too
    interval: 1m
    input_series:
      - {series: inventory_replay_last_clean_timestamp_seconds, values: 60x1600}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1600m
        exp_samples:
          - {labels: '{alertname="LedgerUnwatched"}', value: 1}
          - {labels: '{alertname="LedgerNoRecentCleanReplay"}', value: 1}
