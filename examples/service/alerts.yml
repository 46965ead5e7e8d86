# Prometheus alert rules for this service. Every replica exports the same gauges,
# so the rules take the maximum. Test a change with:
#
#   promtool test rules alerts_test.yml
groups:
  - name: sonarsign
    rules:
      # The hour lets a webhook that is only late arrive.
      - alert: SonarsignWebhooksHaveStopped
        expr: max by (job) (sonarsign_inbox_missed) > 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: Webhooks seem to have stopped, since a check found events that no webhook brought.
          action: Check the endpoint's address at the provider, and your proxy. Until then, events come a day or two late.

      # Four days pass over a long weekend. With steady traffic, use a few hours.
      - alert: SonarsignNoDeliveries
        expr: |
          time() - max by (job) (sonarsign_inbox_last_delivery_timestamp_seconds > 0) > 4 * 86400
          and max by (job) (sonarsign_inbox_open) > 0
        labels: {severity: warning}
        annotations:
          summary: No delivery has arrived for four days, although signature requests are open.
          action: Run `service resend` for a completed order, and then `service find` to see whether it arrived.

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

      - alert: SonarsignChecksHaveStopped
        expr: time() - max by (job) (sonarsign_inbox_last_check_timestamp_seconds) > 2 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No check has started or ended for two hours, so missed events are not recovered.
          action: Read the service's log, and see whether the database takes writes.

      - alert: SonarsignInboxNeedsAttention
        expr: max by (job) (sonarsign_inbox_needs_attention) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The inbox has a problem that retries have not cured.
          action: Run `service health`, which names each problem and its cure.

      - alert: SonarsignPDFsGivenUp
        expr: max by (job) (sonarsign_pdfs_given_up) > 0
        labels: {severity: warning}
        annotations:
          summary: Signed PDFs could not be archived.
          action: Fix the cause that the log names, and then run `service requeue`.

      # Without this rule, an outage would only silence the others.
      - alert: SonarsignStateUnknown
        expr: absent(sonarsign_inbox_open)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica reports the inbox's state.
          action: See whether the service is running and can reach its database.
