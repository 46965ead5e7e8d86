package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/sonarview-go/sonarsign/sonarview"
)

type archivePDF struct {
	RequestID sonarview.RequestID `json:"request_id"`
	Link      string              `json:"link"`
}

func (archivePDF) Kind() string { return "archive_pdf" }

func (s *service) newJobClient() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[archivePDF]) error {
		return s.client.DownloadFile(ctx, s.pdfPath(job.Args.RequestID), job.Args.Link, job.Args.RequestID)
	}))
	return river.NewClient(s.driver, &river.Config{
		Workers:         workers,
		Queues:          map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 16}},
		SoftStopTimeout: 20 * time.Second,

		// River rescues a killed replica's job only when both of these have passed.
		JobTimeout:           4 * time.Minute,
		RescueStuckJobsAfter: 5 * time.Minute,

		// A job gives up after about 11 hours. It then stays until it is queued again:
		// by default River would delete it after a week, and so end the alert.
		MaxAttempts:                 12,
		DiscardedJobRetentionPeriod: -1,
	})
}

func (s *service) pdfPath(id sonarview.RequestID) string {
	return filepath.Join(s.archive, fmt.Sprintf("%d.pdf", id))
}

// countGivenUp counts the PDFs whose job has given up.
func (s *service) countGivenUp(ctx context.Context) (n int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM river_job WHERE kind = $1 AND state = 'discarded'`, archivePDF{}.Kind()).Scan(&n)
	return n, err
}

// requeue gives each of those jobs one more attempt, and returns how many there were.
func (s *service) requeue(ctx context.Context) (n int, err error) {
	// In the order of their ids, so that a job which fails again is not met twice.
	page := river.NewJobListParams().Kinds(archivePDF{}.Kind()).States(rivertype.JobStateDiscarded).OrderBy(river.JobListOrderByID, river.SortOrderAsc)
	for {
		list, err := s.jobs.JobList(ctx, page)
		if err != nil || len(list.Jobs) == 0 {
			return n, err
		}
		for _, job := range list.Jobs {
			if _, err := s.jobs.JobRetry(ctx, job.ID); err != nil {
				return n, err
			}
			n++
		}
		page = page.After(list.LastCursor)
	}
}
