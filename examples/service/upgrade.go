package main

import (
	"context"
	"fmt"

	"github.com/riverqueue/river"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// pdfJob is in the queue of a database whose service kept its PDFs through River.
// A new service needs nothing in this file.
type pdfJob struct {
	RequestID sonarview.RequestID `json:"request_id"`
}

func (pdfJob) Kind() string { return "archive_pdf" }

// revivePDFJobs gives more attempts to each such job that is not done, even if it has given up.
const revivePDFJobs = `UPDATE river_job SET state = 'available', finalized_at = NULL, scheduled_at = created_at, max_attempts = attempt + 25
	WHERE kind = 'archive_pdf' AND state <> 'completed'`

// handOverPDF has the inbox keep the PDF. If that fails, the inbox lists it as a problem.
func (s *service) handOverPDF(ctx context.Context, job *river.Job[pdfJob]) error {
	found, err := s.inbox.Search(ctx, fmt.Sprint(job.Args.RequestID))
	for _, h := range found {
		if h.ID == job.Args.RequestID && h.PDF == nil {
			if _, err := s.inbox.Sync(ctx, h.Token); err != nil {
				return err
			}
		}
	}
	return err
}
