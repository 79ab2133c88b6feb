# Example Prometheus rules for epochseal. operations.md explains the metrics.
# They expect the scrape job to be named epochseal. Suit the thresholds to your stream.
groups:
  - name: epochseal
    rules:
      - alert: EpochsealEvidenceFailed
        expr: epochseal_verdicts_total{outcome="failed"} > 0 or epochseal_failed_entries > 0
        labels: {severity: critical}
        annotations:
          summary: The auditor found evidence that does not hold. Run `epochseal verify`.

      - alert: EpochsealEvidenceUnchecked
        expr: epochseal_verdicts_total{outcome="unchecked"} > 0
        labels: {severity: warning}
        annotations:
          summary: The auditor could not check something, such as a newer format, or its node is behind. Its verdicts say what.

      - alert: EpochsealLogUnsound
        expr: epochseal_archive_log_sound == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Log {{ $labels.topic }}/{{ $labels.partition }} is unreadable or differs from the ledger. Run `epochseal verify`.

      - alert: EpochsealDown
        expr: up{job="epochseal"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Start it before Kafka's retention drops unsealed records."

      - alert: EpochsealPartitionHalted
        expr: epochseal_partition_phase{phase="halted"} == 1
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.topic }}/{{ $labels.partition }} needs an operator. `epochseal status` says why.

      - alert: EpochsealIntakeBlocked
        expr: epochseal_intake_blocked == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read Kafka, or its disk is full. `epochseal status` says which."

      - alert: EpochsealCommitStuck
        expr: epochseal_commit_age_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: A commit of partition {{ $labels.topic }}/{{ $labels.partition }} is not becoming durable, so sealing waits. Check the archive's store and the signer.

      - alert: EpochsealStrangerInGroup
        expr: epochseal_group_strangers > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A member of the consumer group seals partitions into another archive. `epochseal status` names it; stop it, or give it its own --group.

      - alert: EpochsealSealingEarly
        expr: increase(epochseal_windows_sealed_early_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Windows seal early for lack of memory, which multiplies the archive's size. Raise --memory.

      - alert: EpochsealPartitionKeepsRecovering
        expr: increase(epochseal_recoveries_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.topic }}/{{ $labels.partition }} keeps failing. Check the archive and the brokers.

      - alert: EpochsealFallingBehind
        expr: epochseal_lag_offsets > 10000 and deriv(epochseal_lag_offsets[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.topic }}/{{ $labels.partition }} is not catching up. Check for a full disk, or add a node.

      - alert: EpochsealNoRecords
        expr: sum(increase(epochseal_records_read_total[1h])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No node reads any record. Check the producers and the brokers.

      - alert: EpochsealManyRejects
        expr: sum by (reason) (rate(epochseal_rejects_total[30m])) > 0.01 * scalar(sum(rate(epochseal_records_read_total[30m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of records are rejected as {{ $labels.reason }}. See them with `epochseal cat --rejects`.

      - alert: EpochsealRejectsJumped
        expr: epochseal_rejects_jumped == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The share of rejects in topic {{ $labels.topic }} has jumped. See why with `epochseal cat --rejects`.

      - alert: EpochsealFieldMissing
        expr: epochseal_field_missing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The aggregated field {{ $labels.field }} has stopped appearing in topic {{ $labels.topic }}. See with `epochseal cat` whether it was renamed.

      - alert: EpochsealSlowCommits
        expr: histogram_quantile(0.99, rate(epochseal_seal_latency_seconds_bucket[10m])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Commits take over 10 seconds. Check the archive's store.

      - alert: EpochsealAnchoringLate
        expr: epochseal_anchor_backlog_age_seconds > 900 or min_over_time(epochseal_anchor_blocked[15m]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Sealed windows are not reaching the ledger. Sealing goes on; `epochseal status` says why.

      - alert: EpochsealNobodyAnchors
        expr: count(epochseal_lag_offsets) unless count(epochseal_anchor_backlog_entries)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Nodes are sealing, but none runs the anchor actor. Check NATS, which holds its lease.

      - alert: EpochsealRegisterBlocked
        expr: epochseal_register_blocked == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No summary can be written, so nothing new is attested. `epochseal status` says why.

      - alert: EpochsealAttesterBlocked
        expr: epochseal_attester_blocked == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} is away or refuses. `epochseal status` says which.

      - alert: EpochsealAttesterLags
        expr: epochseal_attester_lag_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} has not vouched for over an hour of data. An auditor stops for good after a failure, so ask it.
