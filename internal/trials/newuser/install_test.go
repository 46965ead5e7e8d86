// Package newuser_test meets the SDK from outside: it installs it as the README
// says, runs it behind nginx, and keeps the docs' snippets compiled.
package newuser_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

const modulePath = "github.com/sonarview-go/sonarsign"

// program wraps the README's first two snippets.
const program = `package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"` + modulePath + `/events"
	"` + modulePath + `/sonarview"
	"` + modulePath + `/webhook"
)

func mount(mux *http.ServeMux, baseURL, apiKey string) error {
	%s
	return nil
}

%s

func main() {
	mux := http.NewServeMux()
	if err := mount(mux, os.Getenv("SONARVIEW_BASE_URL"), os.Getenv("SONARVIEW_API_KEY")); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(os.Args[1], mux))
}
`

func write(t *testing.T, path, text string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

// files lists what a commit of the working tree would hold.
func files(t *testing.T) (list []string) {
	t.Helper()
	for name := range strings.Lines(rig.Run(t, rig.Root(), nil, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		name = strings.TrimSuffix(name, "\n")
		if _, err := os.Stat(filepath.Join(rig.Root(), name)); err == nil {
			list = append(list, name)
		}
	}
	return list
}

func TestInstall(t *testing.T) {
	repository, proxy := filepath.Join(t.TempDir(), "sonarsign"), t.TempDir()
	for _, name := range files(t) {
		write(t, filepath.Join(repository, name), read(t, filepath.Join(rig.Root(), name)))
	}
	rig.Run(t, repository, nil, "sh", "-c",
		"git init -q -b main && git add -A && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test")

	versions := filepath.Join(proxy, modulePath, "@v")
	write(t, filepath.Join(versions, "list"), "v0.1.0\n")
	write(t, filepath.Join(versions, "v0.1.0.info"), `{"Version":"v0.1.0"}`)
	write(t, filepath.Join(versions, "v0.1.0.mod"), read(t, filepath.Join(repository, "go.mod")))
	archive, err := os.Create(filepath.Join(versions, "v0.1.0.zip"))
	testkit.Must(t, err)
	testkit.Must(t, zip.CreateFromDir(archive, module.Version{Path: modulePath, Version: "v0.1.0"}, repository))
	testkit.Must(t, archive.Close())

	// Dependencies come from this machine's module cache, into an empty one.
	rig.Run(t, rig.Root(), nil, "go", "mod", "tidy", "-diff")
	cache := "file://" + strings.TrimSpace(rig.Run(t, repository, nil, "go", "env", "GOMODCACHE")) + "/cache/download"
	common := []string{"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "GOWORK=off", "GIT_ALLOW_PROTOCOL=file", "GOPROXY=" + cache}

	const command = modulePath + "/sonarview/cmd/sonarview"
	for name, c := range map[string]struct {
		env    []string
		script string
	}{
		"clone": {nil, "go mod edit -replace " + modulePath + "=" + repository + " && go mod tidy && go -C " + repository + " install ./sonarview/cmd/sonarview"},
		"git URL": {
			[]string{"GOPRIVATE=github.com/sonarview-go", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath},
			"go get " + modulePath + "@main && go mod tidy && go install " + command + "@main",
		},
		"module zip": {[]string{"GOPROXY=file://" + proxy + "," + cache}, "go get " + modulePath + "@v0.1.0 && go mod tidy && go install " + command + "@v0.1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			readme := snippets(read(t, filepath.Join(repository, "README.md")), "go")
			testkit.Equal(t, strings.Count(readme[0], "\n"), 5)
			write(t, filepath.Join(dir, "main.go"), fmt.Sprintf(program, readme[0], readme[1]))
			env := append(append([]string{"GOBIN=" + dir}, common...), c.env...)
			rig.Run(t, dir, env, "sh", "-c", "go mod init shop && "+c.script+" && go build")

			if linked := strings.Count(rig.Run(t, dir, env, "go", "version", "-m", "sonarview"), "\tdep\t"); linked > 8 {
				t.Errorf("the command links %d other modules", linked)
			}
			workingDay(t, filepath.Join(dir, "sonarview"), filepath.Join(dir, "shop"))
		})
	}
}

// background runs a program until the test ends, and returns its output.
func background(t *testing.T, address string, env []string, name string, args ...string) *testkit.Buffer {
	t.Helper()
	out := new(testkit.Buffer)
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), out, out
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s printed:\n%s", name, out)
		}
	})
	testkit.Eventually(t, time.Minute, name+" to listen", func() bool { return rig.Listening(address) })
	return out
}

// workingDay follows the README: sandbox, own service, trigger, resend.
func workingDay(t *testing.T, sonarview, service string) {
	t.Helper()
	sandbox, address := rig.FreeAddress(t), rig.FreeAddress(t)
	endpoint := "http://" + address + "/hooks/sign"
	env := []string{"SONARVIEW_BASE_URL=http://" + sandbox, "SONARVIEW_API_KEY=sandbox", "SONARVIEW_WEBHOOK_SECRET="}
	printed := background(t, sandbox, nil, sonarview, "sandbox", "-addr", sandbox, "-to", endpoint, "-state", filepath.Join(t.TempDir(), "sandbox.json"))
	testkit.Eventually(t, time.Minute, "the environment", func() bool { return strings.Contains(printed.String(), env[0]+" "+env[1]) })
	log := background(t, address, env, service, address)

	rig.Run(t, "/", env, sonarview, "trigger", "-external-id", "order-9", "completed", endpoint)
	rig.Run(t, "/", env, sonarview, "resend", "1")
	testkit.Eventually(t, time.Minute, "both events", func() bool { return log.String() == "signed: order-9\nsigned: order-1\n" })
}
