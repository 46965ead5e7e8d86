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

var gaugeHelp = map[string]string{
	"inbox.problems":                        "Problems that need a person, by kind. The console lists them.",
	"inbox.fault":                           "1 if the inbox as a whole has this kind of fault.",
	"inbox.open":                            "Signature requests on which the inbox still works.",
	"inbox.held":                            "Envelopes with a held delivery, such as those of a sibling organization.",
	"inbox.held_bytes":                      "Size of the deliveries that count against MaxHeldBytes.",
	"inbox.recovered":                       "Events that a check took from the API in the last 48 hours.",
	"inbox.last_delivery_timestamp_seconds": "When the newest delivery arrived, or 0.",
	"inbox.last_check_timestamp_seconds":    "When a check last ran, or 0.",
	"mail.failing":                          "E-mails that have failed and are not sent yet.",
}

type setGauge func(name string, value int64, labels ...attribute.KeyValue)

// gauges reads what an operator watches. Every replica reads the same from the database.
func (s *service) gauges(ctx context.Context, set setGauge) error {
	h, healthErr := s.inbox.Health(ctx)
	failingMail, mailErr := s.countFailingMail(ctx)
	if err := errors.Join(healthErr, mailErr); err != nil {
		return err
	}
	for _, kind := range inbox.ProblemKinds() {
		set("inbox.problems", int64(h.Problems[kind]), attribute.String("kind", string(kind)))
	}
	faults := map[inbox.FaultKind]int64{}
	for _, fault := range h.Faults {
		faults[fault.Kind] = 1
	}
	for _, kind := range inbox.FaultKinds() {
		set("inbox.fault", faults[kind], attribute.String("kind", string(kind)))
	}
	set("inbox.open", int64(h.Open))
	set("inbox.held", int64(h.Held))
	set("inbox.held_bytes", h.HeldBytes)
	set("inbox.recovered", int64(h.Recovered))
	set("inbox.last_delivery_timestamp_seconds", max(h.LastDelivery.Unix(), 0))
	set("inbox.last_check_timestamp_seconds", max(h.LastCheck.Unix(), 0))
	set("mail.failing", failingMail)
	return nil
}

type telemetry struct {
	metrics               http.Handler
	deliveries, runs      metric.Int64Counter
	deliveryTime, runTime metric.Float64Histogram
}

func newTelemetry(read func(context.Context, setGauge) error) (*telemetry, error) {
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	meter := sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("service")

	t := &telemetry{metrics: promhttp.HandlerFor(registry, promhttp.HandlerOpts{})}
	help, seconds, buckets := metric.WithDescription, metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(.005, .025, .1, .5, 2.5, 10, 30)
	var errs [4]error
	t.deliveries, errs[0] = meter.Int64Counter("sonarsign.deliveries", help("Deliveries, by outcome and event type."))
	t.runs, errs[1] = meter.Int64Counter("sonarsign.receiver.runs", help("Runs of the receiver, by result, trigger and event type."))
	t.deliveryTime, errs[2] = meter.Float64Histogram("sonarsign.delivery.duration", help("Time to answer a delivery."), seconds, buckets)
	t.runTime, errs[3] = meter.Float64Histogram("sonarsign.receiver.duration", help("Time to run the receiver and commit."), seconds, buckets)
	return t, errors.Join(errors.Join(errs[:]...), exportGauges(meter, read))
}

// exportGauges reads them at each scrape. If it cannot, they are absent, since zeros
// would say that all is well.
func exportGauges(meter metric.Meter, read func(context.Context, setGauge) error) error {
	var all []metric.Observable
	named := map[string]metric.Int64Observable{}
	for name, help := range gaugeHelp {
		gauge, err := meter.Int64ObservableGauge("sonarsign."+name, metric.WithDescription(help))
		if err != nil {
			return err
		}
		all, named[name] = append(all, gauge), gauge
	}
	_, err := meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		err := read(ctx, func(name string, value int64, labels ...attribute.KeyValue) {
			o.ObserveInt64(named[name], value, metric.WithAttributes(labels...))
		})
		if err != nil {
			slog.ErrorContext(ctx, "the state could not be read for the metrics", "error", err)
		}
		return nil // The other metrics are still good.
	}, all...)
	return err
}

// observeDelivery sees every webhook, even one that is forged or is a repeat.
func (t *telemetry) observeDelivery(ctx context.Context, o webhook.Observation) {
	t.deliveries.Add(ctx, 1, metric.WithAttributes(attribute.String("outcome", string(o.Outcome)), attribute.String("type", string(o.Type))))
	t.deliveryTime.Record(ctx, o.Duration.Seconds())
}

// observeRun sees every run of the receiver, even one that no webhook caused.
func (t *telemetry) observeRun(ctx context.Context, o inbox.Observation) {
	result := "committed"
	if errors.Is(o.Err, webhook.ErrSkip) {
		result = "skipped"
	} else if o.Err != nil {
		result = "failed"
	}
	t.runs.Add(ctx, 1, metric.WithAttributes(
		attribute.String("result", result), attribute.String("trigger", string(o.Trigger)), attribute.String("type", string(o.Type))))
	t.runTime.Record(ctx, o.Duration.Seconds())
}

// traced puts a gateway's traceparent in the receiver's context. To export
// spans as well, call otel.SetTracerProvider.
func traced(h http.Handler) http.Handler {
	return otelhttp.NewHandler(h, "sonarsign webhook", otelhttp.WithPropagators(propagation.TraceContext{}))
}
