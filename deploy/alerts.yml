# Alerts for the flow "inventory". For another flow, replace that prefix.
# Point runbook_url at wherever your team reads docs/runbook.md.
groups:
  - name: stockledger-inventory
    rules:
      - alert: LedgerLagging
        expr: sum(max by (topic, partition) (inventory_flow_lag)) > 10000
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanize }} records are waiting, so stock is behind"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#lag

      - alert: LedgerPartitionStalled
        expr: >-
          max by (topic, partition) (min_over_time(inventory_flow_lag[2m])) > 0
          and max by (topic, partition) (changes(inventory_flow_offset[2m])) == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} partition {{ $labels.partition }} has work and is not moving"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stalled-partition

      - alert: LedgerCommitsFailing
        expr: sum by (instance) (increase(inventory_consumer_commit_failures_total[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to commit"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#commit-failures

      - alert: LedgerDuplicateSpike
        expr: >-
          sum(rate(inventory_consumer_duplicate_suppressed_total[5m])) > 10
          and sum(rate(inventory_consumer_duplicate_suppressed_total[5m])) > sum(rate(inventory_consumer_events_total[5m])) / 4
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanize }} duplicates a second; stock is not affected"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#duplicate-spike

      - alert: LedgerRejectingEvents
        # below_minimum is the oversell guard at work, not a fault.
        expr: sum by (reason) (increase(inventory_consumer_rejections_total{reason!="below_minimum"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Events were rejected as {{ $labels.reason }}, and did not count"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#rejections

      - alert: LedgerInputLost
        expr: time() - max(inventory_lost_input_last_timestamp_seconds > 0) < 24 * 3600
        labels: {severity: page}
        annotations:
          summary: Input was deleted before it was processed
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#input-lost

      - alert: LedgerViewStale
        expr: inventory_view_staleness_seconds > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Answers from {{ $labels.instance }} may be {{ $value | humanizeDuration }} old"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stale-view

      - alert: LedgerUnwatched
        # Most of these alerts come from a server's metrics.
        expr: absent(inventory_view_ready)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No server is being scraped
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#a-process-will-not-start

      - alert: LedgerDrift
        expr: max(inventory_replay_drift_rows) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} rows differ from the history"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#drift

      - alert: LedgerReconciliationFailed
        expr: max(inventory_reconciliation_failing) > 0
        labels: {severity: page}
        annotations:
          summary: A replay found that the history or the input cannot be trusted
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#reconciliation-failed

      - alert: LedgerNoRecentCleanReplay
        expr: time() - max(inventory_replay_last_clean_timestamp_seconds) > 24 * 3600
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: No full replay has been clean for a day
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#no-recent-clean-replay
