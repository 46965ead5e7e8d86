package main

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// relay is a mail server that keeps what it gets.
type relay struct {
	testkit.Buffer
	full atomic.Bool
}

func (r *relay) NewSession(*smtp.Conn) (smtp.Session, error) { return r, nil }
func (*relay) Mail(string, *smtp.MailOptions) error          { return nil }
func (*relay) Rcpt(string, *smtp.RcptOptions) error          { return nil }
func (*relay) Reset()                                        {}
func (*relay) Logout() error                                 { return nil }

func (r *relay) Data(message io.Reader) error {
	if r.full.Load() {
		return errors.New("the queue is full")
	}
	_, err := io.Copy(r, message)
	return err
}

func TestMailIsSentOnceTheRelayWorks(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	mail := new(relay)
	mail.full.Store(true)
	server := smtp.NewServer(mail)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	s := newSite(t, nil)
	s.env["SMTP_ADDR"], s.env["MAIL_TO"] = listener.Addr().String(), "Vendas <vendas@example.com>"
	s.serve()
	r := s.order("ação\r\n.\r\n1")
	testkit.Must(t, s.provider.Complete(r.ID))
	testkit.Must(t, s.provider.Client().Resend(t.Context(), r.ID))
	s.await("the failure", func() bool { return strings.Contains(s.get("/metrics"), "sonarsign_mail_failing 1\n") })

	mail.full.Store(false)
	s.await("the e-mail", func() bool { return strings.Contains(s.get("/metrics"), "sonarsign_mail_failing 0\n") })
	testkit.Contains(t, mail.String(), "To: <vendas@example.com>\r\n", `Everyone has signed order "ação\r\n.\r\n1".`)
	testkit.Equal(t, s.column(`SELECT state FROM river_job`), []string{"completed"})
}
