package sonarview_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

const (
	pdf   = "%PDF-1.7\nsigned\n%%EOF\n"
	query = "/?signature=PRIVATE"
)

func TestDownloadSendsNoCredentials(t *testing.T) {
	bare := func(next http.HandlerFunc) string {
		return testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			testkit.Omits(t, r.Header, "PRIVATE", "Authorization", "Referer")
			next(w, r)
		})
	}
	link := bare(http.RedirectHandler(bare(text(pdf)), http.StatusFound).ServeHTTP) + query
	user := &inMemory{handler: http.RedirectHandler(link, http.StatusTemporaryRedirect).ServeHTTP}
	c := newClient(t, testkit.Serve(t, http.NotFound), sonarview.Options{HTTPClient: &http.Client{Transport: user}})

	var file bytes.Buffer
	testkit.Must(t, c.Download(t.Context(), &file, link, 7))
	testkit.Equal(t, len(user.times), 0)
	testkit.Must(t, c.Download(t.Context(), &file, "", 7))
	testkit.Equal(t, len(user.times), 1)
	testkit.Equal(t, file.String(), pdf+pdf)
}

func TestDownloadReplacesADeadLinkOnce(t *testing.T) {
	good := testkit.Serve(t, text(pdf))
	status := func(code int) string {
		return testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(code); text(pdf)(w, r) }) + query
	}
	dead := map[string]string{
		"403": status(403), "404": status(404), "500": status(500), "206": status(206), "302 with no Location": status(302),
		"a page": testkit.Serve(t, text("<html>expired %PDF-</html>")) + query,
		"empty":  testkit.Serve(t, text("")) + query,
		"a bad Location": testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/%zz"+query)
			w.WriteHeader(302)
		}),
		"a loop":    testkit.Serve(t, http.RedirectHandler(query, http.StatusFound).ServeHTTP),
		"ftp":       "ftp://127.0.0.1" + query,
		"not a URL": "\x00" + query,
	}
	for name, link := range dead {
		t.Run(name, func(t *testing.T) {
			for answer, route := range map[string]http.HandlerFunc{
				"a link":     text(`{"url":"` + good + `"}`),
				"a redirect": http.RedirectHandler(good, http.StatusFound).ServeHTTP,
				"the PDF":    text(pdf),
			} {
				t.Run(answer, func(t *testing.T) {
					var file bytes.Buffer
					testkit.Must(t, newClient(t, testkit.Serve(t, route), sonarview.Options{}).Download(t.Context(), &file, link, 7))
					testkit.Equal(t, file.String(), pdf)
				})
			}

			var asked atomic.Int32
			var log testkit.Buffer
			c := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				asked.Add(1)
				text(`{"url":"`+dead["403"]+`"}`)(w, r)
			}), sonarview.Options{Logger: log.Logger()})
			for id := range sonarview.RequestID(2) {
				var file bytes.Buffer
				err := c.Download(t.Context(), &file, link, id)
				testkit.Contains(t, err, "PDF link")
				testkit.Omits(t, testkit.Renderings(err)+log.String(), "PRIVATE")
				testkit.Equal(t, file.Len(), 0)
				testkit.Equal(t, asked.Load(), int32(id))
			}
		})
	}
}

func TestDownloadFailsMidway(t *testing.T) {
	head := "%PDF-1.7\n" + strings.Repeat("x", 5000)
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		want  error
	}{
		"short of its length": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "9000")
			text(head)(w, r)
		}, io.ErrUnexpectedEOF},
		"cut with no length": {func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n", head)
			conn.Close()
		}, io.ErrUnexpectedEOF},
		"stated too large": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10001") }, sonarview.ErrTooLarge},
		"inflates for ever": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.Copy(gzip.NewWriter(w), io.MultiReader(strings.NewReader(head), testkit.Endless(0)))
		}, sonarview.ErrTooLarge},
		"stalls": {func(w http.ResponseWriter, r *http.Request) {
			text(head)(w, r)
			<-r.Context().Done()
		}, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			opts := sonarview.Options{MaxDownloadBytes: 10_000}
			if name == "stalls" {
				opts.DownloadTimeout = 100 * time.Millisecond
			}
			api := testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a second file would follow the first") })
			var file bytes.Buffer
			testkit.ErrorIs(t, newClient(t, api, opts).Download(t.Context(), &file, testkit.Serve(t, c.serve), 7), c.want)
			if file.Len() > 10_000 || strings.Count(file.String(), "%PDF") > 1 {
				t.Errorf("wrote %d bytes", file.Len())
			}
		})
	}
}

func TestTheDownloadRouteHasAnAPICallsTime(t *testing.T) {
	hung := testkit.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := newClient(t, hung, sonarview.Options{Timeout: 50 * time.Millisecond})
	testkit.ErrorIs(t, c.Download(t.Context(), io.Discard, "", 7), context.DeadlineExceeded)
}

func TestDownloadReportsTheWritersError(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	testkit.ErrorIs(t, answering(t, pdf).Download(t.Context(), w, "", 7), io.ErrClosedPipe)
}

func TestDownloadRefusesLoopbackUnlessTheAPIIsThere(t *testing.T) {
	var log testkit.Buffer
	c := newClient(t, "https://api.example.invalid", sonarview.Options{Logger: log.Logger()}) // never called: the id is 0
	own := testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the link was fetched") })
	secure := strings.Replace(own, "http:", "https:", 1)
	for _, link := range []string{own, secure} {
		err := c.Download(t.Context(), io.Discard, link+query, 0)
		testkit.ErrorIs(t, err, sonarview.ErrForbiddenLink)
		testkit.Omits(t, err, "PRIVATE")
	}
	testkit.Omits(t, &log, "retrying")

	withUser := testkit.Serve(t, http.RedirectHandler(strings.Replace(own, "//", "//user@", 1), http.StatusFound).ServeHTTP)
	testkit.ErrorIs(t, answering(t, "").Download(t.Context(), io.Discard, withUser, 0), sonarview.ErrForbiddenLink)
}

func TestDownloadUsesConstantMemory(t *testing.T) {
	c := answering(t, "")
	link := testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(pdf+"2 0 obj"), io.LimitReader(testkit.Endless('x'), 30<<20), strings.NewReader(pdf)))
	})
	if used := testkit.Allocated(func() { testkit.Must(t, c.Download(t.Context(), io.Discard, link, 0)) }); used > 3<<20 {
		t.Errorf("allocated %d bytes for 30 MiB", used)
	}
}
