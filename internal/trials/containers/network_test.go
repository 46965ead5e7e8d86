package containers_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

const hostsFile = "127.0.0.1 localhost\n10.77.0.1 sandbox\n10.77.0.2 service\n"

// host is a network namespace. Its only links are its own loopback and the other host.
type host struct {
	namespace string
	hosts     string // the file that stands for /etc/hosts
	env       []string
}

// newNetwork joins two hosts, named sandbox and service, by a virtual cable.
func newNetwork(t *testing.T) (sandbox, service host) {
	t.Helper()
	if _, err := exec.LookPath("ip"); err != nil {
		rig.Missing(t, "ip, from iproute2,")
	}
	if os.Geteuid() != 0 {
		rig.Missing(t, "root")
	}
	hosts := filepath.Join(t.TempDir(), "hosts")
	testkit.Must(t, os.WriteFile(hosts, []byte(hostsFile), 0o600))
	sandbox, service = newHost(t, hosts), newHost(t, hosts)

	ip := func(line string) { rig.Run(t, "", nil, "ip", strings.Fields(line)...) }
	ip("-n " + sandbox.namespace + " link add eth0 type veth peer name eth0 netns " + service.namespace)
	for address, h := range map[string]host{"10.77.0.1/24": sandbox, "10.77.0.2/24": service} {
		ip("-n " + h.namespace + " address add " + address + " dev eth0")
		ip("-n " + h.namespace + " link set eth0 up")
		ip("-n " + h.namespace + " link set lo up")
	}
	return sandbox, service
}

func newHost(t *testing.T, hosts string) host {
	t.Helper()
	h := host{namespace: "sonarsign-" + rand.Text()[:8], hosts: hosts}
	if out, err := exec.CommandContext(t.Context(), "ip", "netns", "add", h.namespace).CombinedOutput(); err != nil {
		rig.Missing(t, "the right to make a network namespace ("+strings.TrimSpace(string(out))+")")
	}
	t.Cleanup(func() { // The cable goes with its namespace.
		if out, err := exec.Command("ip", "netns", "delete", h.namespace).CombinedOutput(); err != nil {
			t.Errorf("namespace %s is left behind: %v\n%s", h.namespace, err, out)
		}
	})
	return h
}

// with returns the same host with more environment.
func (h host) with(env ...string) host {
	h.env = append(append([]string{}, h.env...), env...)
	return h
}

// command runs in mounts of its own, which ip makes, so the machine's /etc/hosts stays as it is.
func (h host) command(t *testing.T, args ...string) *exec.Cmd {
	enter := []string{"netns", "exec", h.namespace, "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, h.hosts}
	cmd := exec.CommandContext(t.Context(), "ip", append(enter, args...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, h.env...)
	return cmd
}

// run checks the exit status, and returns the output.
func (h host) run(t *testing.T, wantExit int, args ...string) string {
	t.Helper()
	cmd := h.command(t, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantExit {
		t.Fatalf("%q: %v, want exit status %d\n%s", args, err, wantExit, out)
	}
	return string(out)
}

// start runs a program until the test ends, and returns its output as it grows.
func (h host) start(t *testing.T, args ...string) *testkit.Buffer {
	t.Helper()
	cmd, out := h.command(t, args...), new(testkit.Buffer)
	cmd.Stdout, cmd.Stderr = out, out
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test's context has killed it.
		if t.Failed() {
			t.Logf("%q printed:\n%s", args, out)
		}
	})
	return out
}
