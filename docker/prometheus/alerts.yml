# Every API process exports the seqrec_service_* figures of the whole service, hence max, not sum.
groups:
  - name: seqrec
    rules:
      - alert: SeqrecDown
        expr: (max(seqrec_service_up) or vector(0)) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The API, Redis or Kafka does not answer, so no other alert can fire.

      - alert: SeqrecNoWorkers
        expr: max(seqrec_service_workers) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No stream worker is running. Read their logs.

      - alert: SeqrecLag
        expr: sum(max by (topic, partition) (seqrec_service_lag_records)) > 10000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 10,000 records wait in Kafka. Start more stream workers.

      - alert: SeqrecDeadLetters
        expr: max(increase(seqrec_service_dead_letters_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Records were refused. Their headers on the dead-letter topic say why.

      # With no model yet there is no age, which counts as stale.
      - alert: SeqrecStaleModel
        expr: |
          (max(seqrec_service_model_age_seconds) or vector(Inf)) > 86400
          and max(increase(seqrec_service_events_total[1d])) > 1000
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Events came, but no model went live for a day. See `seqrec models list`.

      # Over fewer events, chance alone would move the hit rate this far.
      - alert: SeqrecHitRateFalling
        expr: |
          sum(max by (model_version) (rate(seqrec_service_quality_hits_total{list="seqrec"}[1h])))
            / sum(max by (model_version) (rate(seqrec_service_quality_events_total[1h])))
          < 0.7
            * sum(max by (model_version) (rate(seqrec_service_quality_hits_total{list="seqrec"}[1d])))
            / sum(max by (model_version) (rate(seqrec_service_quality_events_total[1d])))
          and sum(max by (model_version) (increase(seqrec_service_quality_events_total[1h]))) > 1000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The hour's hit rate is under 70% of the day's. Consider `seqrec models rollback`.
