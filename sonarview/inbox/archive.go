package inbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"time"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// Archive stores signed PDFs. [Folder] is one, and examples/s3archive in the repository
// is another. A name has only lower-case letters, digits, "-" and "_", and ends in ".pdf".
type Archive interface {
	// Put stores a PDF, which is whole and checked, and replaces any file of that name.
	// It returns nil only once the file is safe. It may be called again with the same name.
	Put(ctx context.Context, name string, pdf io.ReadSeeker) error
	// Open returns a stored PDF. If there is none, errors.Is must find fs.ErrNotExist in
	// its error, or in that of the first Read.
	Open(ctx context.Context, name string) (io.ReadCloser, error)
}

// File describes a PDF in the archive.
type File struct {
	Name   string
	Size   int64
	SHA256 string // in hex
	KeptAt time.Time
}

var (
	// ErrNoPDF is a signature request whose PDF has not been kept.
	ErrNoPDF = errors.New("inbox: no PDF is kept for this signature request; if it is completed and Options.Archive is set, Sync fetches it")
	// ErrDamagedPDF is a file whose bytes are no longer those that the inbox kept.
	ErrDamagedPDF = errors.New("inbox: the PDF in the archive is not the one that was kept; Sync fetches it again")
)

var plainToken = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

// fileName is a stored format. A token that is not fit for every file system is replaced
// by its digest, which the "_" tells apart from any plain one.
func fileName(token, sum string) string {
	if !plainToken.MatchString(token) {
		token = "t_" + hex.EncodeToString(eventkey.Envelope(token)[:16])
	}
	return token + "_" + sum + ".pdf"
}

// PDF opens the kept PDF of a signature request. ref is a token or an external id. It
// first reads the file through, and fails with [ErrDamagedPDF] if the bytes no longer match.
func (b *Inbox) PDF(ctx context.Context, ref string) (io.ReadCloser, error) {
	r, err := b.one(ctx, ref)
	if err != nil {
		return nil, err
	}
	file, err := b.tables.pdf(ctx, r.Token)
	switch {
	case err != nil:
		return nil, err
	case file == nil:
		return nil, ErrNoPDF
	}
	return b.openVerifiedPDF(ctx, file)
}

func (b *Inbox) openVerifiedPDF(ctx context.Context, file *File) (io.ReadCloser, error) {
	if err := b.verifyPDF(ctx, file); err != nil {
		return nil, err
	}
	return b.openPDF(ctx, file)
}

func (b *Inbox) verifyPDF(ctx context.Context, file *File) error {
	pdf, err := b.openPDF(ctx, file)
	if err != nil {
		return err
	}
	defer pdf.Close()
	_, err = io.Copy(io.Discard, pdf)
	return err
}

var errNoArchive = errors.New("inbox: this replica has no Options.Archive")

func (b *Inbox) openPDF(ctx context.Context, file *File) (io.ReadCloser, error) {
	if !b.rules.archives {
		return nil, errNoArchive
	}
	pdf, err := b.opts.Archive.Open(ctx, file.Name)
	if err != nil {
		return nil, fmt.Errorf("inbox: opening the PDF; if it is missing, Sync fetches it again: %w", err)
	}
	return &checkedPDF{pdf, sha256.New(), file.SHA256}, nil
}

// checkedPDF fails at its end unless its bytes have the digest that they should.
type checkedPDF struct {
	io.ReadCloser
	sum  hash.Hash
	want string
}

func (c *checkedPDF) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.sum.Write(p[:n])
	if err == io.EOF && hex.EncodeToString(c.sum.Sum(nil)) != c.want {
		err = ErrDamagedPDF
	}
	return n, err
}
