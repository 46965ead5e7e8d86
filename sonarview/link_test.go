package sonarview_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

func TestASpaceInALinkIsEscapedAndNothingElse(t *testing.T) {
	const given, sent = "/a b%2Fc.pdf?name=a b.pdf&sig=x+y%2f=|", "/a%20b%2Fc.pdf?name=a%20b.pdf&sig=x+y%2f=|"
	link := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.RequestURI, sent)
		text(pdf)(w, r)
	}) + given
	redirect := testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", link)
		w.WriteHeader(302)
	})
	testkit.Must(t, answering(t, "").Download(t.Context(), io.Discard, " "+link+"\n", 0))
	testkit.Must(t, answering(t, "").Download(t.Context(), io.Discard, redirect, 0))
	testkit.Must(t, answering(t, `{"url":"`+link+`"}`).Download(t.Context(), io.Discard, "", 7))
	testkit.Must(t, newClient(t, redirect, sonarview.Options{}).Download(t.Context(), io.Discard, "", 7))
}

func TestALinks403IsNotAboutCredentials(t *testing.T) {
	link := testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(403) })
	err := answering(t, "").Download(t.Context(), io.Discard, link, 0)
	testkit.Contains(t, err, "403", "may have expired")
	testkit.Omits(t, err, "credentials")
}

func TestOnlyTheAPIsLinksUseItsProxy(t *testing.T) {
	walled := testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy was bypassed") })
	var seen testkit.Buffer
	proxy, err := url.Parse(testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(&seen, r.URL.Path+" ")
		if r.URL.Path == "/fresh" {
			testkit.Omits(t, r.Header, apiKey)
			text(pdf)(w, r)
		} else {
			text(`{"url":"`+walled+`/fresh"}`)(w, r)
		}
	}))
	testkit.Must(t, err)
	c := newClient(t, walled, sonarview.Options{HTTPClient: &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}})

	err = c.Download(t.Context(), io.Discard, walled+"/event", 0)
	testkit.ErrorIs(t, err, sonarview.ErrForbiddenLink)
	testkit.Contains(t, err, "proxy", "number")

	var file bytes.Buffer
	testkit.Must(t, c.Download(t.Context(), &file, walled+"/event", 7))
	testkit.Equal(t, file.String(), pdf)
	testkit.Equal(t, seen.String(), "/v1/requests/7/signed-file /fresh ")
}

func TestAStallIsRetriedOnlyWhileNothingIsWritten(t *testing.T) {
	c := newClient(t, testkit.Serve(t, http.NotFound), sonarview.Options{Timeout: 300 * time.Millisecond})
	var file bytes.Buffer
	testkit.Must(t, c.Download(t.Context(), &file, testkit.Serve(t, firstThen(stallAfter(""))), 0))
	testkit.Equal(t, file.String(), pdf)

	err := c.Download(t.Context(), io.Discard, testkit.Serve(t, firstThen(stallAfter(twiceSigned()))), 0)
	testkit.ErrorIs(t, err, context.DeadlineExceeded)
	testkit.Contains(t, err, "sent nothing for 300ms")
}

// slow takes its time over each read and each write, and gives up with ctx.
type slow struct {
	ctx   context.Context
	body  io.Reader
	pause time.Duration
}

func (s slow) Write(p []byte) (int, error) {
	time.Sleep(s.pause)
	return len(p), nil
}

func (s slow) Read(p []byte) (int, error) {
	time.Sleep(s.pause)
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.body.Read(p[:min(len(p), 500)])
}

func (s slow) RoundTrip(r *http.Request) (*http.Response, error) {
	s.ctx = r.Context()
	return &http.Response{StatusCode: 200, ContentLength: -1, Body: io.NopCloser(s)}, nil
}

func TestSlownessIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := slow{body: strings.NewReader(twiceSigned()), pause: 29 * time.Second}
		c := newClient(t, "https://api.example.invalid", sonarview.Options{HTTPClient: &http.Client{Transport: server, Timeout: 10 * time.Second}})
		testkit.Must(t, c.Download(t.Context(), slow{pause: time.Minute}, "", 7))
	})
}
