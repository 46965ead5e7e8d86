package sonarviewtest

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	linkLife  = 24 * time.Hour
	filesPath = "/_signed-files/" // unlike any route that a profile would name
)

// PDF returns the bytes that a signature request's links serve: a blank page,
// which differs for each signature request.
func (s *Server) PDF(id sonarview.RequestID) []byte {
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << >> >>",
		fmt.Sprintf("<< /Title (Signed request %d) >>", id),
	}
	pdf := bytes.NewBufferString("%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", pdf.Len())
		fmt.Fprintf(pdf, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(pdf, "%strailer\n<< /Size %d /Root 1 0 R /Info 4 0 R >>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, pdf.Len())
	return pdf.Bytes()
}

// link is called with the lock held.
func (s *Server) link(host string, id sonarview.RequestID) string {
	expires := strconv.FormatInt(int64(s.now+linkLife), 10)
	query := url.Values{"expires": {expires}, "signature": {s.signLink(id, expires)}}
	return fmt.Sprintf("http://%s%s%d?%s", host, filesPath, id, query.Encode())
}

// signLink is called with the lock held.
func (s *Server) signLink(id sonarview.RequestID, expires string) string {
	return webhooktest.Sign(s.linkKey, fmt.Appendf(nil, "%d %s", id, expires))
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request, request sonarview.Request) {
	query := r.URL.Query()
	expires, err := strconv.ParseInt(query.Get("expires"), 10, 64)
	s.mu.Lock()
	valid := err == nil && s.now < time.Duration(expires) && query.Get("signature") == s.signLink(request.ID, query.Get("expires"))
	s.mu.Unlock()
	if !valid {
		http.Error(w, "<Error>The link has expired.</Error>", http.StatusForbidden)
		return
	}
	s.writePDF(w, request.ID)
}

func (s *Server) writePDF(w http.ResponseWriter, id sonarview.RequestID) {
	w.Header().Set("Content-Type", "application/pdf")
	_, _ = w.Write(s.PDF(id)) // The caller has hung up.
}
