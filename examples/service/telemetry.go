package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	sdk "go.opentelemetry.io/otel/sdk/metric"

	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

type telemetry struct {
	metrics                       http.Handler
	deliveries, recovered, checks metric.Int64Counter
	duration                      metric.Float64Histogram
}

func newTelemetry(secrets *webhook.SecretCache) (*telemetry, error) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	meter := sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("service")

	t := &telemetry{metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
	var errs [5]error
	t.deliveries, errs[0] = meter.Int64Counter("sonarsign.deliveries", metric.WithDescription("Webhook requests, by outcome and event type."))
	t.recovered, errs[1] = meter.Int64Counter("sonarsign.recovered_events", metric.WithDescription("Events that only the daily check found."))
	t.checks, errs[2] = meter.Int64Counter("sonarsign.daily_checks", metric.WithDescription("Runs of the daily check."))
	t.duration, errs[3] = meter.Float64Histogram("sonarsign.delivery.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to answer a webhook request."), metric.WithExplicitBucketBoundaries(.005, .025, .1, .5, 2.5, 10, 30))
	_, errs[4] = meter.Float64ObservableGauge("sonarsign.secrets.age", metric.WithUnit("s"),
		metric.WithDescription("Age of the secret list in use."),
		metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			if at := secrets.FetchedAt(); !at.IsZero() {
				o.Observe(time.Since(at).Seconds())
			}
			return nil
		}))
	return t, errors.Join(errs[:]...)
}

func (t *telemetry) observe(ctx context.Context, o webhook.Observation) {
	t.deliveries.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", string(o.Outcome)), attribute.String("type", string(o.Type))))
	t.duration.Record(ctx, o.Duration.Seconds())
}

func (t *telemetry) observeCheck(ctx context.Context, report reconcile.Report, err error) {
	t.recovered.Add(ctx, int64(report.Recovered))
	t.checks.Add(ctx, 1, metric.WithAttributes(attribute.Bool("failed", err != nil)))
}

// traced puts a gateway's traceparent in the receiver's context. To export
// spans as well, call otel.SetTracerProvider.
func traced(h http.Handler) http.Handler {
	return otelhttp.NewHandler(h, "sonarsign webhook", otelhttp.WithPropagators(propagation.TraceContext{}))
}
