package sonarview_test

import (
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func TestDownloadFileIntoAFolderThatCannotBeListed(t *testing.T) {
	c, dropBox := answering(t, pdf), t.TempDir()
	t.Chdir(dropBox)
	testkit.Must(t, os.Chmod(dropBox, 0o333))

	saved := make(chan error)
	go func() {
		// Root may open any folder, so this thread gives that right up. It stays
		// locked, and so ends with the goroutine.
		runtime.LockOSThread()
		const nobody = 65534
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, nobody, 0, 0)
		saved <- c.DownloadFile(t.Context(), "a.pdf", "", 7)
	}()
	testkit.ErrorIs(t, <-saved, nil)
	testkit.Must(t, os.Chmod(dropBox, 0o700))
	checkOnlyFile(t, "a.pdf", pdf)
}
