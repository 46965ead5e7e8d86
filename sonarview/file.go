package sonarview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
)

// DownloadFile saves a signed PDF at path, whose folder must exist. It finds the
// PDF as [Client.Download] does, and starts over after a cut or a stall.
//
// It writes a temporary file in the same folder, syncs it to disk and renames it.
// So path holds either what it held before or the whole PDF, even after a crash,
// and several processes may fetch the same path at once. A file that exists keeps
// its permissions, and only its owner can read a new one. A failure leaves no
// temporary file, but a process that is killed may leave one, named .sonarview-*.tmp.
func (c *Client) DownloadFile(ctx context.Context, path, link string, id RequestID) error {
	_, name := filepath.Split(path)
	if info, err := os.Stat(path); name == "" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("sonarview: the PDF cannot be saved as %q; give the path of an ordinary file, not of a folder or a device", path)
	}
	var fetchErr error
	err := atomicfile.Write(path, func(file *os.File) error {
		empty := func() error {
			_, err := file.Seek(0, io.SeekStart)
			return errors.Join(err, file.Truncate(0))
		}
		fetchErr = c.download(ctx, &destination{w: file, empty: empty}, link, id)
		return fetchErr
	})
	if err != nil && fetchErr == nil {
		return fmt.Errorf("sonarview: saving the PDF: %w", err)
	}
	return err
}
