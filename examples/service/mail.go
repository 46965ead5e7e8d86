package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/riverqueue/river"
)

// signedMail is queued once for each completion. It is sent twice if the process dies
// just after the relay has taken it.
type signedMail struct {
	Order string `json:"order"`
}

func (signedMail) Kind() string { return "signed_mail" }

func (s *service) newJobClient() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(s.sendMail))
	river.AddWorker(workers, river.WorkFunc(s.handOverPDF))
	return river.NewClient(s.driver, &river.Config{
		Workers:         workers,
		Queues:          map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 4}},
		SoftStopTimeout: 20 * time.Second,

		// River rescues a killed replica's job only when both of these have passed.
		JobTimeout:           4 * time.Minute,
		RescueStuckJobsAfter: 5 * time.Minute,
		// By default River deletes a job a week after it gives up, which would end the alert.
		DiscardedJobRetentionPeriod: -1,
	})
}

func (s *service) sendMail(ctx context.Context, job *river.Job[signedMail]) error {
	if s.smtpAddr == "" {
		slog.InfoContext(ctx, "an order is signed; set SMTP_ADDR and MAIL_TO to get this by e-mail", "order", job.Args.Order)
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.smtpAddr)
	if err != nil {
		return err
	}
	relay := smtp.NewClient(conn)
	defer relay.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	const format = "From: <%[1]s>\r\nTo: <%[1]s>\r\nDate: %[2]s\r\nSubject: An order is signed\r\n" +
		"MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nEveryone has signed order %[3]q.\r\n"
	message := fmt.Sprintf(format, s.mailTo, job.CreatedAt.Format(time.RFC1123Z), job.Args.Order)
	return relay.SendMail(s.mailTo, []string{s.mailTo}, strings.NewReader(message))
}

// countFailingMail counts the e-mails that have failed and are not sent yet.
func (s *service) countFailingMail(ctx context.Context) (n int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM river_job
		WHERE kind = $1 AND state <> 'completed' AND (attempt > 1 OR attempt = 1 AND state <> 'running')`, signedMail{}.Kind()).Scan(&n)
	return n, err
}
