package main

import (
	"context"
	"errors"
	"log/slog"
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

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// state is what an operator watches. Every replica reads the same from the database.
type state struct {
	inbox.Health
	givenUp int // PDFs
}

func (s *service) state(ctx context.Context) (st state, err error) {
	if st.Health, err = s.inbox.Health(ctx); err == nil {
		st.givenUp, err = s.countGivenUp(ctx)
	}
	return st, err
}

type gauge struct {
	name, help string
	value      int64
}

func (st state) gauges() []gauge {
	var attention, secretsAge int64
	if st.Err() != nil {
		attention = 1
	}
	if !st.SecretsFetchedAt.IsZero() {
		secretsAge = int64(time.Since(st.SecretsFetchedAt).Seconds())
	}
	return []gauge{
		{"sonarsign.inbox.needs_attention", "1 if a person is needed. The subcommand health says why.", attention},
		{"sonarsign.inbox.open", "Signature requests that are still checked.", int64(st.Open)},
		{"sonarsign.inbox.overdue", "Signature requests whose check is over a day late.", int64(st.Overdue)},
		{"sonarsign.inbox.failing", "Signature requests with a failed check or delivery.", int64(st.Failing)},
		{"sonarsign.inbox.held", "Envelopes with a held delivery, such as those of a sibling organization.", int64(st.Held)},
		{"sonarsign.inbox.held_bytes", "Size of the deliveries that are neither proven nor confirmed.", st.HeldBytes},
		{"sonarsign.inbox.unconfirmable", "Signature requests with an event that the API cannot confirm.", int64(st.Unconfirmable)},
		{"sonarsign.inbox.unnumbered", "Signature requests that cannot be checked without their number.", int64(len(st.Unnumbered))},
		{"sonarsign.inbox.strays", "Envelopes of your organization that have ended but are not tracked.", int64(len(st.Strays))},
		{"sonarsign.inbox.recovered", "Events that a check took from the API in the last 48 hours.", int64(st.Recovered)},
		{"sonarsign.inbox.missed", "Recovered events for which no webhook has come since.", int64(st.Missed)},
		{"sonarsign.inbox.last_delivery_timestamp_seconds", "When the newest delivery arrived, or 0.", max(st.LastDelivery.Unix(), 0)},
		{"sonarsign.inbox.last_check_timestamp_seconds", "When a check last ran, or 0.", max(st.LastCheck.Unix(), 0)},
		{"sonarsign.secrets.age_seconds", "Age of this replica's list of signing keys, or 0 if it has none.", secretsAge},
		{"sonarsign.pdfs.given_up", "PDFs whose job has given up. The subcommand requeue tries again.", int64(st.givenUp)},
	}
}

type telemetry struct {
	metrics    http.Handler
	deliveries metric.Int64Counter
	duration   metric.Float64Histogram
}

func newTelemetry(read func(context.Context) (state, error)) (*telemetry, error) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	meter := sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("service")

	deliveries, deliveriesErr := meter.Int64Counter("sonarsign.deliveries", metric.WithDescription("Deliveries, by outcome and event type."))
	duration, durationErr := meter.Float64Histogram("sonarsign.delivery.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to answer a delivery."), metric.WithExplicitBucketBoundaries(.005, .025, .1, .5, 2.5, 10, 30))
	t := &telemetry{metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), deliveries: deliveries, duration: duration}
	return t, errors.Join(deliveriesErr, durationErr, exportState(meter, read))
}

// exportState reads the state at each scrape. If it cannot, the gauges are absent,
// since zeros would say that all is well.
func exportState(meter metric.Meter, read func(context.Context) (state, error)) error {
	var instruments []metric.Observable
	for _, g := range (state{}).gauges() {
		instrument, err := meter.Int64ObservableGauge(g.name, metric.WithDescription(g.help))
		if err != nil {
			return err
		}
		instruments = append(instruments, instrument)
	}
	_, err := meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		st, err := read(ctx)
		if err != nil {
			slog.ErrorContext(ctx, "the state could not be read for the metrics", "error", err)
			return nil // The other metrics are still good.
		}
		for i, g := range st.gauges() {
			o.ObserveInt64(instruments[i].(metric.Int64Observable), g.value)
		}
		return nil
	}, instruments...)
	return err
}

func (t *telemetry) observe(ctx context.Context, o webhook.Observation) {
	t.deliveries.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", string(o.Outcome)), attribute.String("type", string(o.Type))))
	t.duration.Record(ctx, o.Duration.Seconds())
}

// traced puts a gateway's traceparent in the receiver's context. To export
// spans as well, call otel.SetTracerProvider.
func traced(h http.Handler) http.Handler {
	return otelhttp.NewHandler(h, "sonarsign webhook", otelhttp.WithPropagators(propagation.TraceContext{}))
}
