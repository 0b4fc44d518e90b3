# For `promtool test rules`. Each case lists every alert that fires, so the others must be quiet.
rule_files: [../../docker/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: no API is scraped
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ labels: '{alertname="SeqrecDown"}', value: 1 }]

  - name: Redis or Kafka goes away
    interval: 1m
    input_series:
      - { series: seqrec_service_up, values: 1x4 0+0x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [] }
      - { expr: *firing, eval_time: 8m, exp_samples: [{ labels: '{alertname="SeqrecDown"}', value: 1 }] }

  - name: the last worker dies
    interval: 1m
    input_series:
      - &up { series: seqrec_service_up, values: 1x720 }
      - { series: seqrec_service_workers, values: 2x4 0+0x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - { expr: *firing, eval_time: 8m, exp_samples: [{ labels: '{alertname="SeqrecNoWorkers"}', value: 1 }] }

  - name: lag adds up over partitions, and not over API processes
    interval: 1m
    input_series:
      - *up
      - { series: 'seqrec_service_lag_records{instance="a",topic="ratings",partition="0"}', values: 6000x20 }
      - { series: 'seqrec_service_lag_records{instance="b",topic="ratings",partition="0"}', values: 6000x20 }
      - { series: 'seqrec_service_lag_records{instance="a",topic="ratings",partition="1"}', values: 0+0x9 6000x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 12m, exp_samples: [] }
      - { expr: *firing, eval_time: 16m, exp_samples: [{ labels: '{alertname="SeqrecLag"}', value: 1 }] }

  - name: one new dead letter fires for a while, and old ones do not
    interval: 1m
    input_series:
      - *up
      - { series: seqrec_service_dead_letters_total, values: 7x9 8x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - { expr: *firing, eval_time: 11m, exp_samples: [{ labels: '{alertname="SeqrecDeadLetters"}', value: 1 }] }
      - { expr: *firing, eval_time: 25m, exp_samples: [] }

  - name: the model grows old while events come
    interval: 1m
    input_series:
      - *up
      - &busy { series: seqrec_service_events_total, values: 0+1000x720 }
      - &aging { series: seqrec_service_model_age_seconds, values: 82800+60x200 }
    promql_expr_test:
      - { expr: *firing, eval_time: 110m, exp_samples: [] }
      - { expr: *firing, eval_time: 130m, exp_samples: &stale [{ labels: '{alertname="SeqrecStaleModel"}', value: 1 }] }

  - name: an idle service needs no new model
    interval: 1m
    input_series: [*up, *aging, { series: seqrec_service_events_total, values: 5000x200 }]
    promql_expr_test:
      - { expr: *firing, eval_time: 130m, exp_samples: [] }

  - name: events come and there is no model at all
    interval: 1m
    input_series: [*up, *busy]
    promql_expr_test:
      - { expr: *firing, eval_time: 70m, exp_samples: *stale }

  - name: a new model version halves the hit rate
    interval: 1m
    input_series:
      - *up
      - { series: 'seqrec_service_quality_events_total{model_version="1"}', values: 0+100x600 60000x120 }
      - { series: 'seqrec_service_quality_hits_total{model_version="1",list="seqrec"}', values: 0+20x600 12000x120 }
      - { series: 'seqrec_service_quality_events_total{model_version="2"}', values: _x600 0+100x120 }
      - { series: 'seqrec_service_quality_hits_total{model_version="2",list="seqrec"}', values: _x600 0+10x120 }
      - { series: 'seqrec_service_quality_hits_total{model_version="2",list="trending"}', values: _x600 0+10x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10h, exp_samples: [] }
      - { expr: *firing, eval_time: 11h30m, exp_samples: [{ labels: '{alertname="SeqrecHitRateFalling"}', value: 1 }] }

  - name: a fall over few events is chance
    interval: 1m
    input_series:
      - *up
      - { series: 'seqrec_service_quality_events_total{model_version="1"}', values: 0+5x720 }
      - { series: 'seqrec_service_quality_hits_total{model_version="1",list="seqrec"}', values: 0+1x600 600x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 11h30m, exp_samples: [] }
