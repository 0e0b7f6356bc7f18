# Alerts for the flow "inventory". For another flow, replace that prefix.
# Point runbook_url at wherever your team reads docs/runbook.md.
groups:
  # Servers decide what is a problem, as `stockledger status` shows it. These rules say whom to tell, and how soon.
  # A server that cannot check something exports no series for it, so each rule goes by the last value that any
  # server gave. An alert thus outlasts a restart or an outage, and ends when a server sees its cause gone.
  - name: stockledger-inventory
    rules:
      - record: inventory:problem:max
        expr: max by (problem, topic, partition) (inventory_problem)

      - alert: LedgerNoProcessor
        expr: last_over_time(inventory:problem:max{problem="no_processor"}[1d]) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Some partitions have no processor"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#no-processor

      - alert: LedgerPartitionStalled
        expr: last_over_time(inventory:problem:max{problem="partition_stalled"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} partition {{ $labels.partition }} has work and is not moving"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stalled-partition

      - alert: LedgerLagging
        expr: last_over_time(inventory:problem:max{problem="lagging"}[1d]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Over 10,000 records are waiting, so stock is behind"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#lag

      - alert: LedgerOrderStuck
        expr: last_over_time(inventory:problem:max{problem="order_stuck"}[1d]) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "An order is undecided or half done, and may be keeping stock from sale"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stuck-order

      - alert: LedgerHoldsOverdue
        expr: last_over_time(inventory:problem:max{problem="hold_overdue"}[1d]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Holds are not expiring, and keep stock from sale"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stuck-order

      - alert: LedgerPartitionOffline
        expr: last_over_time(inventory:problem:max{problem="partition_offline"}[1d]) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} has a partition with no leader"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#offline-partition

      - alert: LedgerTopicMissing
        expr: last_over_time(inventory:problem:max{problem="topic_missing"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} does not exist"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#a-topic-is-missing

      - alert: LedgerTopicDamaged
        expr: last_over_time(inventory:problem:max{problem="topic_damaged"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} was recreated or repartitioned, or has lost records"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#a-process-will-not-start

      - alert: LedgerUnsafeSetting
        expr: last_over_time(inventory:problem:max{problem="unsafe_setting"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.topic }} has a setting with which it can lose records"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#unsafe-setting

      - alert: LedgerTooFewCopies
        expr: last_over_time(inventory:problem:max{problem="too_few_copies"}[1d]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.topic }} keeps fewer copies than the cluster allows"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#too-few-copies

      - alert: LedgerCopiesOutOfSync
        expr: last_over_time(inventory:problem:max{problem="copies_out_of_sync"}[1d]) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.topic }} has replicas that are not in sync"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#too-few-copies

      - alert: LedgerInputLost
        expr: last_over_time(inventory:problem:max{problem="input_lost"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "Input was lost, and may not have been processed"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#input-lost

      - alert: LedgerDrift
        expr: last_over_time(inventory:problem:max{problem="drift"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "Some rows differ from the history"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#drift

      - alert: LedgerReconciliationFailed
        expr: last_over_time(inventory:problem:max{problem="reconciliation_failed"}[1d]) > 0
        labels: {severity: page}
        annotations:
          summary: "A replay found that the history or the input cannot be trusted"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#reconciliation-failed

      - alert: LedgerNoRecentCleanReplay
        expr: last_over_time(inventory:problem:max{problem="no_recent_clean_replay"}[1d]) > 0
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "No recent full replay vouches for the flow"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#no-recent-clean-replay

  # These are about one server, so they outlast its restart, and end soon after it has gone for good.
  - name: stockledger-inventory-servers
    rules:
      - alert: LedgerViewStale
        expr: last_over_time(inventory_problem{problem="view_stale"}[4m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Answers from {{ $labels.instance }} are out of date"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#stale-view

      - alert: LedgerHealthUnknown
        expr: last_over_time(inventory_problem{problem="unchecked"}[4m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot make every check, so other alerts may be missing"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#health-unknown

      - alert: LedgerUnwatched
        expr: absent(inventory_problem)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No server is being scraped"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#a-process-will-not-start

  # These are rates, which only the processors count.
  - name: stockledger-inventory-processors
    rules:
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
        # The reasons that are left out are a guard at work or a buyer who came too late, not a fault.
        expr: >-
          sum by (reason) (increase(
            inventory_consumer_rejections_total{reason!~"below_minimum|stale|expired|already_ended"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Events were rejected as {{ $labels.reason }}, and did not count"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#rejections

      - alert: LedgerProcessorsUnwatched
        expr: absent(inventory_consumer_ready)
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "No processor is being scraped"
          runbook_url: https://github.com/stockledger/stockledger/blob/main/docs/runbook.md#health-unknown
