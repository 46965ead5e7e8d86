# Prometheus alert rules for this service. Every replica exports the same gauges,
# so the rules take the maximum. Test a change with:
#
#   promtool test rules alerts_test.yml
groups:
  - name: sonarsign
    rules:
      # The hour lets a webhook that is only late arrive.
      - alert: SonarsignInboxHasAFault
        expr: max by (job, kind) (sonarsign_inbox_fault) > 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: "The inbox as a whole has a fault: {{ $labels.kind }}."
          action: Open the console at /admin/sign/, which says what the fault means and how to cure it.

      - alert: SonarsignInboxHasProblems
        expr: max by (job, kind) (sonarsign_inbox_problems) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "Signature requests have a problem that retries have not cured: {{ $labels.kind }}."
          action: Open the console at /admin/sign/, which lists each one and its cure.

      # This is quicker than the rule above, and also sees the runs for which no webhook waits.
      - alert: SonarsignReceiverIsFailing
        expr: |
          sum by (job) (rate(sonarsign_receiver_runs_total{result="failed"}[15m]))
          > sum by (job) (rate(sonarsign_receiver_runs_total[15m])) / 2
          and sum by (job) (increase(sonarsign_receiver_runs_total{result="failed"}[15m])) > 10
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Most runs of the receiver fail.
          action: Read the errors in the console, fix their cause, and then retry them there.

      # Four days pass over a long weekend. With steady traffic, use a few hours.
      - alert: SonarsignNoDeliveries
        expr: |
          time() - max by (job) (sonarsign_inbox_last_delivery_timestamp_seconds > 0) > 4 * 86400
          and max by (job) (sonarsign_inbox_open) > 0
        labels: {severity: warning}
        annotations:
          summary: No delivery has arrived for four days, although signature requests are open.
          action: In the console, ask for a resend of a completed order, and see whether it arrives.

      # Scanners send no signature, so they do not count.
      - alert: SonarsignDeliveriesAreFailing
        expr: |
          sum by (job) (rate(sonarsign_deliveries_total{outcome!~"processed|duplicate|skipped|missing_signature|method_not_allowed"}[30m])) > 0
          unless sum by (job) (rate(sonarsign_deliveries_total{outcome=~"processed|duplicate"}[30m])) > 0
        for: 45m
        labels: {severity: critical}
        annotations:
          summary: Deliveries keep arriving, and none is processed.
          action: Read the service's log, which names the cause of each failure.

      - alert: SonarsignMailIsFailing
        expr: max by (job) (sonarsign_mail_failing) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: E-mails about signed orders cannot be sent.
          action: Fix the cause that the log names. River tries again for about three weeks.

      # Without this rule, an outage would only silence the others.
      - alert: SonarsignStateUnknown
        expr: absent(sonarsign_inbox_open)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica reports the inbox's state.
          action: See whether the service is running and can reach its database.
