# Each check lists all the alerts that fire at that time.
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: all is well
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_fault{kind="no_checks"}', values: 0x60}
      - {series: 'sonarsign_inbox_problems{kind="stray"}', values: 0x60}
      - {series: 'sonarsign_mail_failing', values: 0x60}
      - {series: 'sonarsign_receiver_runs_total{result="committed"}', values: 0+90x60}
      - {series: 'sonarsign_receiver_runs_total{result="failed"}', values: 0+9x60}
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
      - {series: 'sonarsign_inbox_fault{kind="webhooks_stopped", instance="a"}', values: 1x60}
      - {series: 'sonarsign_inbox_fault{kind="webhooks_stopped", instance="b"}', values: 1x60}
    promql_expr_test:
      - eval_time: 55m
        expr: *firing
        exp_samples: []
      - eval_time: 65m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignInboxHasAFault"}', value: 1}]

  - name: a webhook is half an hour late
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_fault{kind="webhooks_stopped"}', values: 1x6 0x54}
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

  - name: the receiver fails nine times in ten
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_receiver_runs_total{result="committed"}', values: 0+1x60}
      - {series: 'sonarsign_receiver_runs_total{result="failed"}', values: 0+9x60}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: []
      - eval_time: 30m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignReceiverIsFailing"}', value: 1}]

  - name: a problem lasts
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_inbox_problems{kind="pdf_failed"}', values: 1x60}
    promql_expr_test:
      - eval_time: 115m
        expr: *firing
        exp_samples: []
      - eval_time: 125m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignInboxHasProblems"}', value: 1}]

  - name: the mail relay is down for an hour and a half
    interval: 5m
    input_series:
      - {series: 'sonarsign_inbox_open', values: 3x60}
      - {series: 'sonarsign_mail_failing', values: 1x18 0x9}
    promql_expr_test:
      - eval_time: 55m
        expr: *firing
        exp_samples: []
      - eval_time: 65m
        expr: *firing
        exp_samples: [{labels: '{alertname="SonarsignMailIsFailing"}', value: 1}]
      - eval_time: 100m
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
