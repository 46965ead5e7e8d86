package sonarview_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

func TestA2xxThatSaysNoIsAnError(t *testing.T) {
	const refused, page = "says that the call failed", "is an HTML page"
	for reply, want := range map[string]string{
		`{"ok":false,"error":"no"}`:          refused,
		`{"Success":false}`:                  refused,
		"\uFEFF" + `{"success":"false"}`:     refused,
		`{"error":"no"}`:                     refused,
		`{"error":{"code":7}}`:               refused,
		`{"error":["no"]}`:                   refused,
		`{"error":true}`:                     refused,
		"\n<!DOCTYPE html><title>x</title>":  page,
		"\uFEFF<center>Maintenance</center>": page,
		"Warning: x\n<html><body>":           page,
		`{"note":"<html>"}`:                  "",
		`Sent to <ana@example.com>`:          "",
		``:                                   "",
		`OK`:                                 "",
		`[]`:                                 "",
		`{"ok":true,"error":null}`:           "",
		`{"error":""}`:                       "",
		`{"error":false}`:                    "",
		`{"error":0}`:                        "",
		`{"error":{ }}`:                      "",
		`{"data":{"ok":false}}`:              "",
	} {
		t.Run(reply, func(t *testing.T) {
			c := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "text/html") // as PHP does for everything
				text(reply)(w, r)
			}), sonarview.Options{})
			resendErr, doErr := c.Resend(t.Context(), 1), c.Do(t.Context(), "POST", "/x", nil, nil)
			if want == "" {
				testkit.Must(t, resendErr)
				testkit.Must(t, doErr)
				return
			}
			testkit.Contains(t, resendErr, want)
			testkit.Contains(t, doErr, want)
		})
	}
}

func TestAFailureWithAnEmptyListRevokesNoKey(t *testing.T) {
	_, err := answering(t, `{"success":false,"message":"try later","secrets":[]}`).Secrets(t.Context())
	testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err), &sonarview.APIError{StatusCode: 200, Message: "try later"})
}

func TestTheMessageOfAnAPIError(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"array":          {`{"message":["id must be a number","id is required"],"error":"Bad Request"}`, "id must be a number; id is required"},
		"nested":         {`{"error":{"code":"E1","message":"no such id"}}`, "no such id"},
		"under data":     {`{"success":false,"data":{"signer":"Ana","message":"no such id"}}`, "no such id"},
		"a bare array":   {`[{"message":"first"},"second"]`, "first; second"},
		"objects":        {`{"errors":[{"detail":"first"},{"message":"second"}]}`, "first; second"},
		"by field":       {`{"message":{"id":["is required"]}}`, "id: is required"},
		"empty message":  {`{"message":"","error":"Bad Request"}`, "Bad Request"},
		"credential":     {`{"message":["bad ` + apiKey + `"]}`, "bad REDACTED"},
		"other fields":   {`{"signer":"Ana","data":{"signer":"Ana"}}`, ""},
		"not JSON":       {`<html>`, ""},
		"long":           {`{"message":"` + strings.Repeat("é", 400) + `"}`, strings.Repeat("é", 300)},
		"endlessly deep": {strings.Repeat(`{"error":`, 5000) + "1" + strings.Repeat("}", 5000), ""},
	} {
		t.Run(name, func(t *testing.T) {
			err := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(400)
				text(c.reply)(w, r)
			}), sonarview.Options{}).Resend(t.Context(), 1)
			testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err).Message, c.want)
			testkit.Contains(t, err, `"resend.number"`)
		})
	}
}
