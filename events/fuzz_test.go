package events_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func FuzzParse(f *testing.F) {
	f.Add(testkit.Bodies(2)[0].Bytes)
	for _, seed := range []string{
		`{"event_type":"doc_refused","token":1e9,"signer_who_signed":{"name":"\ud83d\ud83d\ude00"},"rejected_reason":"\u0000"}`,
		`{"event_type":"doc_viewed","token":"t","signers":[{"name":"a"},1],"signers":[{"email":-0.5}],"organization_id":[]}`,
		"\uFEFF {\"event_type\":\"n\xe3\xe3w\",\"\\ud800\":{\"a\":[true,false,null]}}\n",
		`{"event_type":"new","ORGANIZATION_ID":7,"organization_id":null,"signed_scope":"Account","x":"\u0000"}`,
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
		testkit.Equal(t, got, want, cmp.Transformer("meaning", meaning))
		if err == nil {
			testkit.Equal(t, events.ParseOrigin(body), want.Common().Origin)
		}
	})
}

// oracle applies Parse's rules to what encoding/json reads. It decodes into
// maps, where keys are case-sensitive and the last of a repeated key wins.
func oracle(body []byte) events.Event {
	body = bytes.ToValidUTF8(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("\uFFFD"))
	top, isObject := decode(body).(map[string]any)
	if !json.Valid(body) || !isObject {
		return nil
	}
	text := func(object any, key string) string {
		fields, _ := object.(map[string]any)
		return textOf(fields[key])
	}

	var owner struct {
		ID claim `json:"organization_id"`
	}
	_ = json.Unmarshal(body, &owner) // The body is valid, and a claim takes any value.

	base := events.Base{
		Type:     events.Type(text(top, "event_type")),
		Envelope: events.Envelope{Token: text(top, "token"), ExternalID: text(top, "external_id"), Status: events.Status(text(top, "status"))},
		Origin:   events.Origin{SignedScope: events.Scope(text(top, "signed_scope")), ClaimedOrganization: string(owner.ID)},
	}
	for _, ours := range []events.Scope{events.ScopeAccount, events.ScopeOrganization} {
		if strings.EqualFold(string(base.SignedScope), string(ours)) {
			base.SignedScope = ours
		}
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
		return &events.Unknown{Base: base, Raw: body}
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

func decode(document []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // What does not decode stays nil.
	return value
}

func textOf(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	s, _ := value.(string)
	return strings.ReplaceAll(s, "\x00", "\uFFFD")
}

// claim keeps the last text that encoding/json gives it.
type claim string

func (c *claim) UnmarshalJSON(data []byte) error {
	if text := textOf(decode(data)); text != "" {
		*c = claim(text)
	}
	return nil
}

// meaning lists a document's tokens, with U+FFFD for U+0000.
func meaning(raw json.RawMessage) (tokens []string) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return tokens
		}
		tokens = append(tokens, strings.ReplaceAll(fmt.Sprint(token), "\x00", "\uFFFD"))
	}
}
