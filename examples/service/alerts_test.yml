# Each check lists all the alerts that fire at that time.
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: all is well
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_missed', values: 0x60}
      - {series: 'sonarsign_inbox_needs_attention', values: 0x60}
      - {series: 'sonarsign_pdfs_given_up', values: 0x60}
      - {series: 'sonarsign_inbox_last_check_timestamp_seconds', values: 0+300x60}
      - {series: 'sonarsign_inbox_last_delivery_timestamp_seconds', values: 1+300x60}
      - {series: 'sonarsign_deliveries_total{outcome="processed"}', values: 0+1x60}
    promql_expr_test:
      - eval_time: 4h
        expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: []

  - name: two replicas report a missed event
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_missed{instance="a"}', values: 1x60}
      - {series: 'sonarsign_inbox_missed{instance="b"}', values: 1x60}
    promql_expr_test:
      - eval_time: 55m
        expr: *firing
        exp_samples: []
      - eval_time: 65m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignWebhooksHaveStopped"}', value: 1}]

  - name: a webhook is half an hour late
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_missed', values: 1x6 0x54}
    promql_expr_test:
      - eval_time: 25m
        expr: *firing
        exp_samples: []
      - eval_time: 65m
        expr: *firing
        exp_samples: []

  - name: nothing arrives while signature requests are open
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x1200}
      - {series: 'sonarsign_inbox_last_delivery_timestamp_seconds', values: 1x1200}
    promql_expr_test:
      - eval_time: 95h
        expr: *firing
        exp_samples: []
      - eval_time: 97h
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignNoDeliveries"}', value: 1}]

  - name: nothing arrives and nothing is open
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 0x1200}
      - {series: 'sonarsign_inbox_last_delivery_timestamp_seconds', values: 1x1200}
    promql_expr_test:
      - eval_time: 97h
        expr: *firing
        exp_samples: []

  - name: every delivery fails
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_deliveries_total{outcome="receiver_failed"}', values: 0+1x60}
      - {series: 'sonarsign_deliveries_total{outcome="processed"}', values: 7x60}
      - {series: 'sonarsign_deliveries_total{outcome="skipped"}', values: 0+1x60}
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples: []
      - eval_time: 1h
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignDeliveriesAreFailing"}', value: 1}]

  - name: forgeries fail among real deliveries
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_deliveries_total{outcome="bad_signature"}', values: 0+9x60}
      - {series: 'sonarsign_deliveries_total{outcome="processed"}', values: 0+1x60}
    promql_expr_test:
      - eval_time: 2h
        expr: *firing
        exp_samples: []

  - name: a quiet night has a scanner and one failure
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_deliveries_total{outcome="missing_signature"}', values: 0+9x60}
      - {series: 'sonarsign_deliveries_total{outcome="receiver_failed"}', values: 0 1x59}
    promql_expr_test:
      - eval_time: 55m
        expr: *firing
        exp_samples: []
      - eval_time: 2h
        expr: *firing
        exp_samples: []

  - name: checks stop
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_last_check_timestamp_seconds', values: 1x60}
    promql_expr_test:
      - eval_time: 2h
        expr: *firing
        exp_samples: []
      - eval_time: 2h30m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignChecksHaveStopped"}', value: 1}]

  - name: a problem lasts
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_needs_attention', values: 1x60}
    promql_expr_test:
      - eval_time: 115m
        expr: *firing
        exp_samples: []
      - eval_time: 125m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignInboxNeedsAttention"}', value: 1}]

  - name: a PDF is given up, and then queued again
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_pdfs_given_up', values: 0 1x5 0x5}
    promql_expr_test:
      - eval_time: 0m
        expr: *firing
        exp_samples: []
      - eval_time: 10m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignPDFsGivenUp"}', value: 1}]
      - eval_time: 45m
        expr: *firing
        exp_samples: []

  - name: the state disappears
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x2 stale}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 25m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignStateUnknown"}', value: 1}]
