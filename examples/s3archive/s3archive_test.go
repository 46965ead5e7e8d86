package s3archive_test

import (
	"bytes"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	_ "modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/examples/s3archive"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

func readAll(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func TestArchive(t *testing.T) {
	url := startServer(t)
	client := newClient(url, secretKey)
	archive := s3archive.New(client, bucket, "contratos/ação 1")

	t.Run("a second Put replaces the first", func(t *testing.T) {
		large := make([]byte, 20<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(large)
		for _, want := range [][]byte{[]byte("small"), large} {
			testkit.Must(t, archive.Put(t.Context(), "a.pdf", bytes.NewReader(want)))
			got, err := readAll(archive.Open(t.Context(), "a.pdf"))
			testkit.Must(t, err)
			testkit.Equal(t, bytes.Equal(got, want), true)
		}
	})

	t.Run("a Put that fails leaves nothing", func(t *testing.T) {
		broken := errors.New("the disk is broken")
		pdf := struct {
			io.Reader
			io.Seeker
		}{iotest.ErrReader(broken), strings.NewReader("a PDF")}
		testkit.ErrorIs(t, archive.Put(t.Context(), "b.pdf", pdf), broken)
		_, err := archive.Open(t.Context(), "b.pdf")
		testkit.ErrorIs(t, err, fs.ErrNotExist)
	})

	for cause, archive := range map[string]inbox.Archive{
		"NoSuchBucket":          s3archive.New(client, "misspelled", ""),
		"SignatureDoesNotMatch": s3archive.New(newClient(url, "wrong"), bucket, ""),
	} {
		t.Run(cause+" is no missing file", func(t *testing.T) {
			_, err := archive.Open(t.Context(), "a.pdf")
			testkit.Contains(t, err, cause)
			testkit.Equal(t, errors.Is(err, fs.ErrNotExist), false)
		})
	}

	t.Run("the inbox keeps a PDF, and Sync repairs it", func(t *testing.T) { testInbox(t, client) })
}

func testInbox(t *testing.T, client *s3.Client) {
	ctx, provider := t.Context(), sonarviewtest.NewServer(nil)
	defer provider.Close()
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db"))
	testkit.Must(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	archive := s3archive.New(client, bucket, "")
	box := inbox.New(provider.Client(), inbox.SQL(db, inbox.SQLite, "test"), &webhook.Router{}, &inbox.Options{Archive: archive})
	testkit.Must(t, box.Migrate(ctx))

	r := provider.Create(sonarviewtest.Document{})
	testkit.Must(t, errors.Join(box.Track(ctx, inbox.Request{ID: r.ID, Token: r.Token}), provider.Complete(r.ID)))
	expectExactAfter := func(_ inbox.Report, err error) {
		t.Helper()
		testkit.Must(t, err)
		pdf, err := readAll(box.PDF(ctx, r.Token))
		testkit.Must(t, err)
		testkit.Equal(t, pdf, provider.PDF(r.ID))
	}
	expectExactAfter(box.Check(ctx))
	found, err := box.Search(ctx, r.Token)
	testkit.Must(t, err)
	name := found[0].PDF.Name

	_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: aws.String(bucket), Key: &name})
	testkit.Must(t, err)
	_, err = box.PDF(ctx, r.Token)
	testkit.ErrorIs(t, err, fs.ErrNotExist)
	expectExactAfter(box.Sync(ctx, r.Token))

	testkit.Must(t, archive.Put(ctx, name, strings.NewReader("damaged")))
	_, err = box.PDF(ctx, r.Token)
	testkit.ErrorIs(t, err, inbox.ErrDamagedPDF)
	expectExactAfter(box.Sync(ctx, r.Token))
}
