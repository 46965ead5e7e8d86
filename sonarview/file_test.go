package sonarview_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// checkOnlyFile fails unless path holds want and is alone in its folder.
func checkOnlyFile(t *testing.T, path, want string) {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Equal(t, string(data), want)
	entries, err := os.ReadDir(filepath.Dir(path))
	testkit.Must(t, err)
	testkit.Equal(t, len(entries), 1)
}

// firstThen serves first once, and then the PDF.
func firstThen(first http.HandlerFunc) http.HandlerFunc {
	var served atomic.Bool
	return func(w http.ResponseWriter, r *http.Request) {
		if served.Swap(true) {
			text(pdf)(w, r)
		} else {
			first(w, r)
		}
	}
}

func stallAfter(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text(start)(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func TestDownloadFileStartsOver(t *testing.T) {
	long := pdf + "2 0 obj" + strings.Repeat("x", 9000) // longer than the file that replaces it
	for name, fault := range map[string]http.HandlerFunc{
		"a cut with a matching length": text(long),
		"a broken connection":          func(w http.ResponseWriter, r *http.Request) { text(long)(w, r); panic(http.ErrAbortHandler) },
		"a stall":                      stallAfter(long),
	} {
		opts := sonarview.Options{Timeout: 300 * time.Millisecond}
		t.Run(name+" on the link", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "contrato nº 1.pdf")
			c := newClient(t, testkit.Serve(t, http.NotFound), opts)
			testkit.Must(t, c.DownloadFile(t.Context(), path, testkit.Serve(t, firstThen(fault)), 0))
			checkOnlyFile(t, path, pdf)
		})
		t.Run(name+" on the API's route", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a.pdf")
			testkit.Must(t, newClient(t, testkit.Serve(t, firstThen(fault)), opts).DownloadFile(t.Context(), path, "", 7))
			checkOnlyFile(t, path, pdf)
		})
	}
}

func TestDownloadFileKeepsTheOldFileUntilItHasAWholeOne(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Must(t, os.WriteFile("a.pdf", []byte("old"), 0o600))
	c, alwaysCut := answering(t, pdf), testkit.Serve(t, text(pdf+"2 0 obj"))

	testkit.ErrorIs(t, c.DownloadFile(t.Context(), "a.pdf", alwaysCut, 0), io.ErrUnexpectedEOF)
	checkOnlyFile(t, "a.pdf", "old")
	testkit.Must(t, c.DownloadFile(t.Context(), "a.pdf", alwaysCut, 7))
	checkOnlyFile(t, "a.pdf", pdf)
}

func TestDownloadFileRefusesABadPathBeforeItFetches(t *testing.T) {
	c := newClient(t, testkit.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the API was called") }), sonarview.Options{})
	dir := t.TempDir()
	testkit.Contains(t, c.DownloadFile(t.Context(), "", "", 7), "an ordinary file")
	testkit.Contains(t, c.DownloadFile(t.Context(), dir, "", 7), "an ordinary file")
	testkit.ErrorIs(t, c.DownloadFile(t.Context(), filepath.Join(dir, "missing", "a.pdf"), "", 7), os.ErrNotExist)
}

func TestClientsThatShareNothingFetchOnePathAtOnce(t *testing.T) {
	const clients = 8
	file := twiceSigned()
	var midway, done sync.WaitGroup
	midway.Add(clients)
	api := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		text(file[:1200])(w, r)
		_ = http.NewResponseController(w).Flush()
		midway.Done()
		midway.Wait()
		text(file[1200:])(w, r)
	})
	path := filepath.Join(t.TempDir(), "a.pdf")
	for range clients {
		c := newClient(t, api, sonarview.Options{})
		done.Go(func() { testkit.ErrorIs(t, c.DownloadFile(t.Context(), path, "", 7), nil) })
	}
	done.Wait()
	checkOnlyFile(t, path, file)
}

func TestDownloadFileKeepsTheModeOfTheFileThatItReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pdf")
	testkit.Must(t, os.WriteFile(path, []byte("old"), 0o600))
	testkit.Must(t, os.Chmod(path, 0o640))
	before, err := os.Stat(path)
	testkit.Must(t, err)

	testkit.Must(t, answering(t, pdf).DownloadFile(t.Context(), path, "", 7))
	after, err := os.Stat(path)
	testkit.Must(t, err)
	testkit.Equal(t, after.Mode(), before.Mode())
}
