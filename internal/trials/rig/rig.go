// Package rig sets up the real parts that the trials run on: databases,
// programs and ports.
package rig

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// Missing skips the test for want of a program. In CI, it fails it.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing, and CI allows no skip", what)
	}
	t.Skipf("%s is missing", what)
}

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..", "..")
}

// Run runs a program in dir with more environment, and returns its output.
func Run(t testing.TB, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// Build compiles the program in a folder of the repository, and returns its path.
func Build(t testing.TB, folder string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(folder))
	Run(t, filepath.Join(Root(), folder), nil, "go", append([]string{"build", "-o", path}, flags...)...)
	return path
}

// FreeAddress returns a loopback address for another process to listen on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer l.Close()
	return l.Addr().String()
}

// Listening reports whether a server of ours accepts connections yet.
func Listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Healthy reports whether a GET of one of our servers gives 200.
func Healthy(url string) bool {
	resp, err := http.Get(url)
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}
