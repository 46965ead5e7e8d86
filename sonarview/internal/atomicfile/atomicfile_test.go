package atomicfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
)

func writing(text string, result error) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.WriteString(text)
		return errors.Join(err, result)
	}
}

func names(t *testing.T, dir string) (list []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Must(t, err)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

func TestAFailureChangesNothing(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("the transfer was cut")
	path := filepath.Join(dir, "a")
	testkit.Must(t, atomicfile.Write(path, writing("old", nil)))

	testkit.ErrorIs(t, atomicfile.Write(path, writing("half", failure)), failure)
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Equal(t, string(content), "old")
	testkit.Equal(t, names(t, dir), []string{"a"})
}

func TestANewFileIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such permissions")
	}
	path := filepath.Join(t.TempDir(), "a")
	testkit.Must(t, atomicfile.Write(path, writing("new", nil)))
	info, err := os.Stat(path)
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode(), 0o600)
}

func TestSweepRemovesOnlyAbandonedTemporaryFiles(t *testing.T) {
	dir, yesterday := t.TempDir(), time.Now().Add(-24*time.Hour)
	old := []string{"a.pdf", "other.tmp"}
	for n := range 600 {
		old = append(old, fmt.Sprintf(".sonarview-%d.tmp", n))
	}
	for _, name := range old {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		testkit.Must(t, os.Chtimes(filepath.Join(dir, name), yesterday, yesterday))
	}

	testkit.Must(t, atomicfile.Write(filepath.Join(dir, "b.pdf"), func(*os.File) error {
		atomicfile.Sweep(dir, time.Hour)
		return nil
	}))
	testkit.Equal(t, names(t, dir), []string{"a.pdf", "b.pdf", "other.tmp"})
}
