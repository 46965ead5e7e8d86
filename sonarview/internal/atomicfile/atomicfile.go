// Package atomicfile replaces a file so that it holds either its old content or all
// of the new, even after a crash.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const temporaryName = ".sonarview-*.tmp"

// CreateTemp makes a temporary file in dir, which [Sweep] removes if the process is killed.
func CreateTemp(dir string) (*os.File, error) { return os.CreateTemp(dir, temporaryName) }

// Write has fill write a temporary file in path's folder, syncs that file to disk,
// and renames it to path. The folder must exist, and fill must not close the file.
//
// The file has the permissions of the one that it replaces, or else 0600, unless
// fill changes them. After an error, which is fill's own if fill failed, path is
// unchanged and the temporary file is gone.
func Write(path string, fill func(*os.File) error) error {
	return WriteVia(folderOf(path), path, fill)
}

func folderOf(path string) string {
	dir, _ := filepath.Split(path) // Dir would drop "link/..", and so name another folder.
	return dir + "."               // An empty one would mean the system's temporary folder.
}

// WriteVia is [Write] with the temporary file in dir, which must be on path's file system.
func WriteVia(dir, path string, fill func(*os.File) error) error {
	file, err := CreateTemp(dir)
	if err != nil {
		return err
	}
	defer func() { // After a success, both find nothing to do.
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()

	if err := copyMode(file, path); err != nil {
		return err
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	syncFolder(folderOf(path))
	return nil
}

// copyMode gives file the permissions of the file at path, if there is one.
func copyMode(file *os.File, path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// A share that gives every file the same mode may refuse any Chmod.
	if fresh, err := file.Stat(); err == nil && fresh.Mode() == old.Mode() {
		return nil
	}
	return file.Chmod(old.Mode().Perm())
}

// syncFolder makes a rename durable, where that is possible. Windows and some shares
// cannot sync a folder, and one that may only be written cannot be opened. The file
// is in place by now, so none of that is a failure to save it.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Sweep removes the temporary files that killed processes left in dir: those that
// were not modified for olderThan. What it cannot read or remove stays for the next call.
func Sweep(dir string, olderThan time.Duration) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()

	for err == nil {
		var names []string
		names, err = folder.Readdirnames(256) // The folder may hold millions of PDFs.
		for _, name := range names {
			if temporary, _ := filepath.Match(temporaryName, name); temporary {
				removeIfOlder(dir+string(filepath.Separator)+name, olderThan)
			}
		}
	}
}

func removeIfOlder(path string, age time.Duration) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) >= age {
		_ = os.Remove(path)
	}
}
