package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

func TestWhatAServiceCreatesSurvivesACrash(t *testing.T) {
	state := filepath.Join(t.TempDir(), "sandbox.json")
	first := startSandbox(t, "-state", state, "-create-route", "/v1/documents", "-to", answerWith(t, 200))
	client := first.client(t)
	var last sonarview.Request
	for i := range 50 { // enough for the file to be written anew
		if i == 40 {
			testkit.Must(t, os.Remove(state))
		}
		body := json.RawMessage(fmt.Sprintf(`{"externalId":"loan-%d","signers":[{"email":"ana@example.com"}]}`, i))
		testkit.Must(t, client.Do(t.Context(), "POST", "/v1/documents", body, &last))
	}
	testkit.Contains(t, client.Do(t.Context(), "POST", "/v1/envelopes", nil, nil), "404")
	testkit.Contains(t, first.log, "POST /v1/envelopes was answered with 404", "-create-route")
	want, _ := first.run(t, 0, "sandbox", "list")
	testkit.Contains(t, want, "55  "+last.Token, "loan-49")

	atCrash, err := os.ReadFile(state)
	testkit.Must(t, err)
	got, _ := startSandbox(t, "-state", tempFile(t, string(atCrash))).run(t, 0, "sandbox", "list")
	testkit.Equal(t, got, want)

	first.stop()
	atStop, err := os.ReadFile(state)
	testkit.Must(t, err)
	testkit.Equal(t, json.Valid(atStop), true)
}

func TestOnlyASandboxsKeysSignForAnotherHost(t *testing.T) {
	const url = "http://service.example.invalid/hooks"
	remote := new(recorder)
	sh := startSandbox(t, "-to", answerWith(t, 200)).shell
	sh.transport = remote
	sh.run(t, 0, "trigger", "completed", url)
	testkit.Equal(t, remote.requests, 1)

	sh.secret = "PRIVATE, and perhaps real"
	_, stderr := sh.run(t, 2, "trigger", "completed", url)
	testkit.Contains(t, stderr, "loopback")

	// This stands for a gateway that adds the real API key to whatever it gets.
	sh.secret, sh.baseURL = "", testkit.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"secrets":[{"keyId":"k","secret":"PRIVATE","scope":"account"}]}`)
	})
	_, stderr = sh.run(t, 1, "trigger", "completed", url)
	testkit.Contains(t, stderr, "is not a sandbox")
	testkit.Equal(t, remote.requests, 1)
}
