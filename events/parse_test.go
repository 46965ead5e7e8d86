package events_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func parse(t *testing.T, body string) events.Event {
	t.Helper()
	e, err := events.Parse([]byte(body))
	testkit.Must(t, err)
	return e
}

func TestParseEachType(t *testing.T) {
	const fields = `"token":"t-1","external_id":"lease-7","status":"in_progress",
		"signers":[{"name":"Inês","email":"i@example.com","status":"viewed","sign_url":"","phone_country":"",
			"phone_number":"+5511900000000","times_viewed":0,"last_view_at":null}],
		"signer_who_signed":{"name":"Inês","email":"i@example.com","status":"signed"},
		"rejected_reason":"no","signed_file":"https:\/\/f.example\/a?b=1\u0026c=2",
		"signed_scope":"account","organization_id":"org-9","notification_type":null,"days_to_expire":null`
	const link = "https://f.example/a?b=1&c=2"
	who := events.Person{Name: "Inês", Email: "i@example.com"}
	want := map[events.Type]events.Event{
		events.TypeDocViewed:    &events.DocViewed{Signer: who},
		events.TypeDocSigned:    &events.DocSigned{Signer: who, SignedFile: link},
		events.TypeDocRefused:   &events.DocRefused{Signer: who, Reason: "no"},
		events.TypeDocCompleted: &events.DocCompleted{SignedFile: link},
		events.TypeDocCanceled:  &events.DocCanceled{},
		events.TypeDocExpired:   &events.DocExpired{},
	}
	testkit.Equal(t, len(events.Types()), len(want))
	for _, typ := range events.Types() {
		*want[typ].Common() = events.Base{
			Type: typ,
			Envelope: events.Envelope{Token: "t-1", ExternalID: "lease-7", Status: events.StatusInProgress,
				Signers: []events.Signer{{Name: "Inês", Email: "i@example.com", Phone: "+5511900000000", Status: events.SignerViewed}}},
			Origin: events.Origin{SignedScope: events.ScopeAccount, ClaimedOrganization: "org-9"},
		}
		testkit.Equal(t, parse(t, fmt.Sprintf(`{%s,"event_type":%q}`, fields, typ)), want[typ])
	}
}

func TestParseIsLenient(t *testing.T) {
	type refusal = events.DocRefused
	for fields, change := range map[string]func(*refusal){
		`"external_id":null,"signers":null,"signer_who_signed":{"name":null,"email":null}`:                 func(*refusal) {},
		`"external_id":{"a":[1]},"signers":"x","signer_who_signed":[],"status":true`:                       func(*refusal) {},
		`"new":{"token":"other"},"Token":"other","KeyScope":"organization","Recovered":true,"RequestID":1`: func(*refusal) {},
		`"external_id":12345678901234567890.50`:                                                            func(e *refusal) { e.ExternalID = "12345678901234567890.50" },
		`"organization_id": 7 `:                                                                            func(e *refusal) { e.ClaimedOrganization = "7" },
		`"status":"archived"`:                                                                              func(e *refusal) { e.Status = "archived" },
		`"status":"sent","st\u0061tus":"draft"`:                                                            func(e *refusal) { e.Status = "draft" },
		`"signers":[null,{"phone_number":551199}]`:                                                         func(e *refusal) { e.Signers = []events.Signer{{}, {Phone: "551199"}} },
		`"rejected_reason":"a\u0000b"`:                                                                     func(e *refusal) { e.Reason = "a\uFFFDb" },
		"\"rejected_reason\":\"n\xe3o\"":                                                                   func(e *refusal) { e.Reason = "n\uFFFDo" },
		`"rejected_reason":"cut \ud83d"`:                                                                   func(e *refusal) { e.Reason = "cut \uFFFD" },
		`"rejected_reason":"\ud83d\uD83D\uDE00\\ud83d"`:                                                    func(e *refusal) { e.Reason = "\uFFFD😀\\ud83d" },
	} {
		want := &refusal{Base: events.Base{Type: events.TypeDocRefused, Envelope: events.Envelope{Token: "t"}}}
		change(want)
		for _, around := range []string{"%s", "\uFEFF%s", "\r\n\t %s\r\n"} {
			body := fmt.Sprintf(around, `{"event_type":"doc_refused","token":"t",`+fields+`}`)
			t.Run(body, func(t *testing.T) { testkit.Equal(t, parse(t, body), events.Event(want)) })
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	const head = `{"event_type":"doc_completed","token":"t"`
	for body, cause := range map[string]string{
		``:                               "not a JSON object",
		`[]`:                             "not a JSON object",
		`<html>`:                         "not a JSON object",
		`{"token":"t"}`:                  "no event_type",
		`{"event_type":"doc_completed"}`: "doc_completed has no token",
		head:                             "unexpected EOF",
		head + `,}`:                      "unexpected byte",
		head + `}{}`:                     "data after",
		head + `}[[1,`:                   "data after",
	} {
		t.Run(body, func(t *testing.T) {
			_, err := events.Parse([]byte(body))
			testkit.ErrorIs(t, err, events.ErrInvalidPayload)
			testkit.Contains(t, err, cause)
		})
	}
}

func TestUnknownKeepsEverything(t *testing.T) {
	const body = `{"event_type":"doc_archived","token":{"id":1},"signers":7,"vault":"v-1"}`
	want := &events.Unknown{Base: events.Base{Type: "doc_archived"}, Raw: json.RawMessage(body)}
	testkit.Equal(t, parse(t, "\uFEFF"+body+"\n"), events.Event(want))

	encoded, err := json.Marshal(want)
	testkit.Must(t, err)
	testkit.Equal(t, string(encoded), body)
	got := new(events.Unknown)
	testkit.Must(t, json.Unmarshal(encoded, got))
	testkit.Equal(t, got, want)
}

// PostgreSQL's jsonb refuses U+0000 and lone surrogates, in keys as in values.
func TestUnknownIsFitForJSONB(t *testing.T) {
	e := parse(t, `{"event_type":"new","a\u0000":["\u0000","\uD83D","\ude00","\ud83d\ude00","\\u0000","\u0001"]}`)
	testkit.Equal(t, string(e.(*events.Unknown).Raw),
		`{"event_type":"new","a\ufffd":["\ufffd","\ufffd","\ufffd","\ud83d\ude00","\\u0000","\u0001"]}`)
}

func TestParseKeepsNoReference(t *testing.T) {
	for _, typ := range []string{"doc_refused", "new"} {
		text := `{"event_type":"` + typ + `","token":"t","signers":[{"name":"a\n"}],"rejected_reason":"r","external_id":12}`
		body := []byte(text)
		got, err := events.Parse(body)
		testkit.Must(t, err)
		clear(body)
		parse(t, `{"event_type":"doc_viewed","token":"zzzzzzzz","signers":[{"name":"zzzz"}]}`)
		testkit.Equal(t, got, parse(t, text))
	}
}

func TestHostileBodiesAreBounded(t *testing.T) {
	many := `"signers":[` + strings.Repeat(`{},`, 1<<20/3) + `{}]}`
	for cause, body := range map[string]string{
		"not a JSON object":       strings.Repeat("[", 1<<20),
		"depth":                   `{"a":` + strings.Repeat("[", 1<<20),
		"more than 10000 signers": `{"event_type":"doc_completed","token":"t",` + many,
	} {
		var err error
		used := testkit.Allocated(func() { _, err = events.Parse([]byte(body)) })
		testkit.Contains(t, err, cause)
		if used > 8<<20 || len(err.Error()) > 200 {
			t.Errorf("%s: allocated %d bytes, for an error of %d", cause, used, len(err.Error()))
		}
	}
	testkit.Equal(t, parse(t, `{"event_type":"new",`+many).Common().Type, "new")
}

func TestEventsSurviveMarshalAndParse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("aZ09 \"\\/<>&\x01\n\u2028ãÇ\uFFFD\uFEFF😀")
	text := func() string {
		runes := make([]rune, random.IntN(40))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for i := range 3000 {
		who := events.Person{Name: text(), Email: text()}
		want := []events.Event{
			&events.DocViewed{Signer: who}, &events.DocSigned{Signer: who, SignedFile: text()},
			&events.DocRefused{Signer: who, Reason: text()}, &events.DocCompleted{SignedFile: text()},
			&events.DocCanceled{}, &events.DocExpired{},
		}[i%6]
		base := want.Common()
		base.Type = events.Types()[i%6]
		base.Envelope = events.Envelope{Token: "t" + text(), ExternalID: text(), Status: events.Status(text())}
		base.Origin = events.Origin{SignedScope: events.Scope(text()), ClaimedOrganization: text()}
		for range random.IntN(30) {
			base.Signers = append(base.Signers, events.Signer{Name: text(), Email: text(), Phone: text(), Status: events.SignerStatus(text())})
		}

		body, err := json.Marshal(want)
		testkit.Must(t, err)
		testkit.Equal(t, parse(t, string(body)), want)
		unmarshaled := parse(t, fmt.Sprintf(`{"event_type":%q,"token":"x"}`, base.Type))
		testkit.Must(t, json.Unmarshal(body, unmarshaled))
		testkit.Equal(t, unmarshaled, want)
	}
}

func TestLogValueOmitsPersonalData(t *testing.T) {
	for _, typ := range append(events.Types(), "new") {
		e := parse(t, fmt.Sprintf(`{"event_type":%q,"token":"t-1","status":"sent","signers":[{"name":"PRIVATE"}],
			"signer_who_signed":{"email":"PRIVATE"},"rejected_reason":"PRIVATE","signed_file":"PRIVATE"}`, typ))
		var log testkit.Buffer
		log.Logger().Info("", "e", e)
		slog.New(slog.NewJSONHandler(&log, nil)).Info("", "e", e)
		testkit.Contains(t, &log, string(typ), "t-1", "sent")
		testkit.Omits(t, &log, "PRIVATE")
	}
}

func BenchmarkParse(b *testing.B) {
	for _, body := range testkit.Bodies(1, 12, 150) {
		b.Run(body.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := events.Parse(body.Bytes); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
