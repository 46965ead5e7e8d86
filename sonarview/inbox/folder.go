package inbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
)

// Folder returns an [Archive] that keeps each PDF as a file in a folder, which it
// creates if need be. Only the service's user can read the files. With several
// replicas, the folder must be one that they all share.
func Folder(path string) Archive { return folder(filepath.Clean(path)) }

type folder string

// abandoned is how long a temporary file lies untouched before it counts as a dead process's.
const abandoned = 5 * time.Minute

// unfinished holds the temporary files, so that finding old ones does not read the whole archive.
func (f folder) unfinished() string { return filepath.Join(string(f), ".unfinished") }

func (f folder) sweep(olderThan time.Duration) { atomicfile.Sweep(f.unfinished(), olderThan) }

func (f folder) Put(_ context.Context, name string, pdf io.ReadSeeker) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("inbox: %q is not a name in the folder", name)
	}
	if err := os.MkdirAll(f.unfinished(), 0o750); err != nil {
		return err
	}
	f.sweep(abandoned)
	return atomicfile.WriteVia(f.unfinished(), filepath.Join(string(f), name), func(file *os.File) error {
		_, err := io.Copy(file, pdf)
		return err
	})
}

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	file, err := os.OpenInRoot(string(f), name)
	if err != nil {
		return nil, err
	}
	return file, nil
}
