package inbox_test

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// export unpacks the zip of a signature request into a new folder.
func (w *world) export(ref string) (dir string) {
	w.t.Helper()
	var file bytes.Buffer
	w.must(w.Export(w.ctx, &file, ref))
	archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	w.must(err)
	dir = w.t.TempDir()
	w.must(os.CopyFS(dir, archive))
	return dir
}

func (w *world) read(dir, name string) []byte {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	w.must(err)
	return content
}

// timeline is the part of timeline.json that the tests look at.
type timeline struct {
	Token      string
	PDF        *inbox.File
	Events     []inbox.Event
	Actions    []inbox.Action
	Deliveries []struct{ Body, Signature string }
}

func (w *world) timeline(dir string) (t timeline) {
	w.t.Helper()
	w.must(json.Unmarshal(w.read(dir, "timeline.json"), &t))
	return t
}

// verify runs `sonarview verify` in a folder, and returns what it prints.
func (w *world) verify(command, dir, signature, body string) string {
	w.t.Helper()
	env := []string{"SONARVIEW_BASE_URL=" + w.URL, "SONARVIEW_API_KEY=" + w.APIKey, "SONARVIEW_WEBHOOK_SECRET=", "SONARVIEW_PROFILE="}
	return rig.Run(w.t, dir, env, command, "verify", "-signature", signature, body)
}

func TestAnAuditorCanCheckAnExportWithOrdinaryTools(t *testing.T) {
	command := rig.Build(t, "sonarview/cmd/sonarview")
	onEachStore(t, setup{proven: true, archive: true}, func(t *testing.T, w *world) {
		r := w.loan("contrato nº 1/2027")
		w.must(errors.Join(w.View(r.ID, 0), w.Complete(r.ID)))
		w.check()
		dir := w.export(r.ExternalID)

		checked := rig.Run(t, dir, nil, "sha256sum", "--strict", "-c", "SHA256SUMS")
		testkit.Contains(t, checked, "timeline.json", "signed.pdf")
		testkit.Equal(t, strings.Count(checked, "\n"), 3+2*len(w.Attempts()))
		testkit.Equal(t, w.read(dir, "signed.pdf"), w.Server.PDF(r.ID))

		got, want := w.timeline(dir), w.history(r.Token)
		testkit.Equal(t, got.PDF, want.PDF)
		testkit.Equal(t, got.Events, want.Events)
		testkit.Equal(t, got.Actions, want.Actions)
		for i, sent := range w.Attempts() {
			body := got.Deliveries[i].Body
			signature := string(w.read(dir, strings.TrimSuffix(body, ".json")+".signature"))
			testkit.Equal(t, w.read(dir, body), sent.Body)
			testkit.Contains(t, w.verify(command, dir, signature, body), string(sent.Type), r.Token)
		}
	})
}

func TestAnExportHasEveryDeliveryOfItsTokenAndNoOther(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.create("untracked")
		for i := range 40 {
			w.send(r, &events.DocViewed{Signer: events.Person{Name: fmt.Sprintf("reader %d.", i)}})
		}
		w.must(w.View(w.hers("untracked").ID, 0))
		dir := w.export(r.Token)
		deliveries := w.timeline(dir).Deliveries
		testkit.Equal(t, len(deliveries), 40)
		for i, d := range deliveries {
			testkit.Contains(t, string(w.read(dir, d.Body)), fmt.Sprintf("reader %d.", i))
		}

		w.must(w.Erase(w.ctx, r.Token))
		testkit.Equal(t, rig.Run(t, w.export(r.Token), nil, "ls"), "LEIA-ME.txt\nSHA256SUMS\ntimeline.json\n")
	})
}

// meanwhile is a writer that does something at its first write.
type meanwhile struct {
	bytes.Buffer
	do func()
}

func (m *meanwhile) Write(p []byte) (int, error) {
	if m.Len() == 0 {
		m.do()
	}
	return m.Buffer.Write(p)
}

func TestAnExportLosesNoDeliveryWhenEarlierOnesExpireMeanwhile(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.create("untracked")
		view := func(name string) { w.send(r, &events.DocViewed{Signer: events.Person{Name: name}}) }
		for i := range 5 {
			noise := make([]byte, 8<<10) // It fills the zip's buffer, so that the first write comes early.
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(noise)
			view(hex.EncodeToString(noise))
		}
		w.checkFor(20*day, 10*day)
		for i := range 40 {
			view(fmt.Sprintf("reader %d.", i))
		}

		file := &meanwhile{do: func() { w.checkFor(20*day, 10*day) }}
		w.must(w.Export(w.ctx, file, r.Token))
		testkit.Equal(t, w.history(r.Token).DeliveryCount, 40)
		archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
		w.must(err)
		names, err := fs.Glob(archive, "deliveries/*.json")
		w.must(err)
		readers := 0
		for _, name := range names {
			body, err := fs.ReadFile(archive, name)
			w.must(err)
			if bytes.Contains(body, []byte("reader ")) {
				readers++
			}
		}
		testkit.Equal(t, readers, 40)
	})
}

func TestAnExportThatCannotBeWholeFails(t *testing.T) {
	onEachStore(t, setup{archive: true, stores: oneStore}, func(t *testing.T, w *world) {
		w.paid(1)
		w.check()
		reader, closed := io.Pipe()
		w.must(reader.Close())
		testkit.ErrorIs(t, w.Export(w.ctx, closed, "loan-0"), io.ErrClosedPipe)

		var file bytes.Buffer
		w.options.Archive = nil
		testkit.Contains(t, w.replica().Export(w.ctx, &file, "loan-0"), "no Options.Archive")
		w.must(os.Truncate(w.pdfPath("loan-0"), 10))
		testkit.ErrorIs(t, w.Export(w.ctx, &file, "loan-0"), inbox.ErrDamagedPDF)
		testkit.ErrorIs(t, w.Export(w.ctx, &file, "nobody"), inbox.ErrNotFound)
		testkit.Equal(t, file.Len(), 0)
	})
}
