package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

type jobClient = river.Client[*sql.Tx]

type archivePDF struct {
	RequestID sonarview.RequestID `json:"request_id"`
	Link      string              `json:"link"`
}

func (archivePDF) Kind() string { return "archive_pdf" }

type dailyCheck struct{}

func (dailyCheck) Kind() string { return "daily_check" }

func (s *service) newJobClient() (*jobClient, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(s.archivePDF))
	river.AddWorker(workers, river.WorkFunc(s.dailyCheck))

	// River's timer restarts with each leader, so deploys could put the check off
	// for ever. Ask hourly and at each start; uniqueness keeps it to one a day.
	check := river.NewPeriodicJob(river.PeriodicInterval(time.Hour), func() (river.JobArgs, *river.InsertOpts) {
		return dailyCheck{}, &river.InsertOpts{MaxAttempts: 8, UniqueOpts: river.UniqueOpts{
			ByPeriod: 24 * time.Hour,
			ByState:  rivertype.JobStates(), // A check that gave up counts too.
		}}
	}, &river.PeriodicJobOpts{RunOnStart: true})

	return river.NewClient(s.driver, &river.Config{
		Workers:         workers,
		PeriodicJobs:    []*river.PeriodicJob{check},
		Queues:          map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 16}},
		JobTimeout:      time.Hour,
		SoftStopTimeout: 20 * time.Second,
	})
}

// archivePDF may run twice. The rename makes that harmless, and keeps half a
// file from ever standing under the final name.
func (s *service) archivePDF(ctx context.Context, job *river.Job[archivePDF]) error {
	// Named after the job, so a retry replaces what a killed replica left.
	file, err := os.Create(filepath.Join(s.archive, fmt.Sprint(".partial-", job.ID)))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	err = s.client.Download(ctx, file, job.Args.Link, job.Args.RequestID)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), filepath.Join(s.archive, fmt.Sprintf("%d.pdf", job.Args.RequestID))); err != nil {
		return err
	}

	dir, err := os.Open(s.archive)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close()) // The name too must survive a power cut.
}

// dailyCheck keeps an order open until it has itself seen the order end. Were a
// webhook's cancellation to close it, a missed refusal would never be found.
func (s *service) dailyCheck(ctx context.Context, _ *river.Job[dailyCheck]) error {
	settling := webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		err := s.receiver.Receive(ctx, e)
		if _, refusal := e.(*events.DocRefused); err == nil && !refusal {
			_, err = s.db.ExecContext(ctx, `UPDATE orders SET settled = true WHERE token = $1`, e.Common().Token)
		}
		return err
	})
	report, err := reconcile.Run(ctx, s.client.Status, s.openRequests(ctx), settling, nil)

	s.observeCheck(ctx, report, err)
	for _, f := range report.Failures {
		slog.ErrorContext(ctx, "could not check", "request", f.RequestID, "error", f.Err)
	}
	slog.InfoContext(ctx, "daily check", "checked", report.Checked, "recovered", report.Recovered, "error", err)
	return err
}

// openRequests reads a page at a time, so it holds no connection while it yields.
func (s *service) openRequests(ctx context.Context) iter.Seq2[sonarview.RequestID, error] {
	return func(yield func(sonarview.RequestID, error) bool) {
		for last := sonarview.RequestID(0); ; {
			page, err := s.openRequestsAfter(ctx, last)
			if err != nil {
				yield(0, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
		}
	}
}

func (s *service) openRequestsAfter(ctx context.Context, last sonarview.RequestID) (page []sonarview.RequestID, err error) {
	rows, err := s.db.QueryContext(ctx, `SELECT request_id FROM orders WHERE NOT settled AND request_id > $1 ORDER BY request_id LIMIT 500`, last)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(&last); err != nil {
			return nil, err
		}
		page = append(page, last)
	}
	return page, rows.Err()
}
