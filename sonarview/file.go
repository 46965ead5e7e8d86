package sonarview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// DownloadFile saves a signed PDF at path, whose folder must exist. It finds the
// PDF as [Client.Download] does, and starts over after a cut or a stall.
//
// It writes a temporary file in the same folder, syncs it to disk and renames it.
// So path holds either what it held before or the whole PDF, even after a crash,
// and several processes may fetch the same path at once. Only the file's owner can
// read it. A failure leaves no temporary file, but a process that is killed may
// leave one, named .sonarview-*.tmp.
func (c *Client) DownloadFile(ctx context.Context, path, link string, id RequestID) error {
	dir, name := filepath.Split(path)
	if info, err := os.Stat(path); name == "" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("sonarview: the PDF cannot be saved as %q; give the path of an ordinary file, not of a folder or a device", path)
	}
	dir += "." // An empty one would mean the system's temporary folder.
	file, err := os.CreateTemp(dir, ".sonarview-*.tmp")
	if err != nil {
		return fmt.Errorf("sonarview: saving the PDF: %w", err)
	}
	defer func() { // After a success, both find nothing to do.
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()

	empty := func() error {
		_, err := file.Seek(0, io.SeekStart)
		return errors.Join(err, file.Truncate(0))
	}
	if err := c.download(ctx, &destination{w: file, empty: empty}, link, id); err != nil {
		return err
	}
	if err := publish(file, dir, path); err != nil {
		return fmt.Errorf("sonarview: saving the PDF: %w", err)
	}
	return nil
}

// publish makes file's bytes durable, and then its new name.
func publish(file *os.File, dir, path string) error {
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // It cannot sync a folder.
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
