// Package containers_test runs the sandbox and a service on two hosts that know
// each other only by name, as containers do.
package containers_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

const endpoint = "http://service:8080/hooks/sign"

func waitFor(t *testing.T, out *testkit.Buffer, text string) {
	t.Helper()
	testkit.Eventually(t, 30*time.Second, text, func() bool { return strings.Contains(out.String(), text) })
}

func TestTheSandboxServesAnotherHost(t *testing.T) {
	command, program := rig.Build(t, "sonarview/cmd/sonarview"), rig.Build(t, "internal/trials/containers/service")
	// Docker may give every container a proxy. Nothing listens at this one.
	env := []string{"SONARVIEW_BASE_URL=http://sandbox:7780", "SONARVIEW_API_KEY=sandbox", "HTTP_PROXY=http://service:3128"}

	for addr, exported := range map[string]string{":7780": "127.0.0.1", "0.0.0.0:7780": "127.0.0.1", "sandbox:7780": "sandbox"} {
		t.Run(addr, func(t *testing.T) {
			sandbox, service := newNetwork(t)
			service = service.with(env...)
			log := sandbox.start(t, command, "sandbox", "-addr", addr, "-to", endpoint, "-create-route", "/v1/documents")
			waitFor(t, log, "export SONARVIEW_BASE_URL=http://"+exported+":7780 ")
			testkit.Contains(t, log, "Anyone who reaches port 7780")
			served := service.start(t, program)
			waitFor(t, served, "created 6")

			// An action from beside the sandbox, by another name, must not spoil the links.
			testkit.Contains(t, sandbox.run(t, 0, command, "sandbox", "list", "-addr", "10.77.0.1:7780"), "loan-981")
			out := sandbox.run(t, 0, command, "sandbox", "complete", "6", "-addr", exported+":7780")
			testkit.Contains(t, out, "doc_completed was answered with 200")
			waitFor(t, served, "downloaded %PDF- from http://sandbox:7780/")

			testkit.Contains(t, service.run(t, 0, command, "sandbox", "create", "loan-982"), "7 ")
			testkit.Contains(t, service.run(t, 0, command, "sandbox", "cancel", "7"), "doc_canceled was answered with 200")
			service.run(t, 0, command, "download", "6", filepath.Join(t.TempDir(), "loan.pdf"))
			service.with("NO_PROXY=sandbox").run(t, 0, command, "check", "6")

			testkit.Contains(t, sandbox.with(env...).run(t, 0, command, "trigger", "completed", endpoint), "delivered")
			waitFor(t, served, "ignored trigger-test")

			testkit.Contains(t, service.with("SONARVIEW_API_KEY=real").run(t, 2, command, "status", "6"), "must be https")
			testkit.Contains(t, service.with("SONARVIEW_WEBHOOK_SECRET=real").run(t, 2, command, "trigger", "completed", endpoint), "loopback")
		})
	}
}
