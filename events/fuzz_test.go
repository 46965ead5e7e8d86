package events_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func FuzzParse(f *testing.F) {
	f.Add(testkit.Bodies(2)[0].Bytes)
	for _, seed := range []string{
		`{"event_type":"doc_refused","token":1e9,"signer_who_signed":{"name":"\ud83d\ud83d\ude00"},"rejected_reason":"\u0000"}`,
		`{"event_type":"doc_viewed","token":"t","signers":[{"name":"a"},1],"signers":[{"email":-0.5}],"organization_id":[]}`,
		"\uFEFF {\"event_type\":\"n\xe3\xe3w\",\"\\ud800\":{\"a\":[true,false,null]}}\n",
		`{"event_type":"doc_signed","token":"t","signed_file":"\/\b\f"}[[1,`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := events.Parse(body)
		want := oracle(body)
		if (err == nil) != (want != nil) {
			t.Fatalf("Parse gives error %v, but encoding/json gives %v", err, want)
		}
		testkit.Equal(t, got, want)
		if err == nil {
			testkit.Equal(t, events.ParseOrigin(body), want.Common().Origin)
		}
	})
}

// oracle applies Parse's rules to what encoding/json reads. It decodes into
// maps, where keys are case-sensitive and the last of a repeated key wins.
func oracle(body []byte) events.Event {
	body = bytes.ToValidUTF8(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("\uFFFD"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var top map[string]any
	if !json.Valid(body) || decoder.Decode(&top) != nil {
		return nil
	}
	text := func(object any, key string) string {
		fields, _ := object.(map[string]any)
		if number, ok := fields[key].(json.Number); ok {
			return number.String()
		}
		s, _ := fields[key].(string)
		return strings.ReplaceAll(s, "\x00", "\uFFFD")
	}

	base := events.Base{
		Type:     events.Type(text(top, "event_type")),
		Envelope: events.Envelope{Token: text(top, "token"), ExternalID: text(top, "external_id"), Status: events.Status(text(top, "status"))},
		Origin:   events.Origin{SignedScope: events.Scope(text(top, "signed_scope")), ClaimedOrganization: text(top, "organization_id")},
	}
	signers, isArray := top["signers"].([]any)
	if isArray && len(signers) <= 10_000 {
		base.Signers = []events.Signer{}
		for _, s := range signers {
			base.Signers = append(base.Signers, events.Signer{
				Name: text(s, "name"), Email: text(s, "email"), Phone: text(s, "phone_number"), Status: events.SignerStatus(text(s, "status")),
			})
		}
	}
	known := slices.Contains(events.Types(), base.Type)
	switch {
	case base.Type == "", known && (base.Token == "" || len(signers) > 10_000):
		return nil
	case !known:
		return &events.Unknown{Base: base, Raw: bytes.ReplaceAll(bytes.TrimSpace(body), []byte(`\ud800`), []byte(`\ufffd`))}
	}
	who := events.Person{Name: text(top["signer_who_signed"], "name"), Email: text(top["signer_who_signed"], "email")}
	return map[events.Type]events.Event{
		events.TypeDocViewed:    &events.DocViewed{Base: base, Signer: who},
		events.TypeDocSigned:    &events.DocSigned{Base: base, Signer: who, SignedFile: text(top, "signed_file")},
		events.TypeDocRefused:   &events.DocRefused{Base: base, Signer: who, Reason: text(top, "rejected_reason")},
		events.TypeDocCompleted: &events.DocCompleted{Base: base, SignedFile: text(top, "signed_file")},
		events.TypeDocCanceled:  &events.DocCanceled{Base: base},
		events.TypeDocExpired:   &events.DocExpired{Base: base},
	}[base.Type]
}
