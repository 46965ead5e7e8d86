package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// The digests come from: printf %s "$body" | openssl dgst -sha256 -hmac "$secret"
const (
	opensslSecret = "sécret com espaço "
	opensslBody   = `{"event_type":"doc_completed","token":"ação"}`
	opensslHex    = "83780c0f8a5d44675e838428a98d9686f2dcee06618ed7984b38db4dd0b9b527"
	opensslBase64 = "g3gMD4pdRGdeg4QoqY2WhvLc7gZhjteYSzjbTdC5tSc="
)

func TestDigestsComputedElsewhere(t *testing.T) {
	for _, c := range []struct{ secret, body, digest string }{
		{opensslSecret, opensslBody, opensslHex},
		// RFC 4231, test cases 1, 2, 3 and 6.
		{strings.Repeat("\x0b", 20), "Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"},
		{"Jefe", "what do ya want for nothing?", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"},
		{strings.Repeat("\xaa", 20), strings.Repeat("\xdd", 50), "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe"},
		{strings.Repeat("\xaa", 131), "Test Using Larger Than Block-Size Key - Hash Key First", "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54"},
	} {
		t.Run(c.digest, func(t *testing.T) {
			secret, header := webhook.NewSecret("k", c.secret), "keyId=k,sha256="+c.digest
			testkit.Equal(t, webhooktest.Sign(secret, []byte(c.body)), header)
			for range 2 { // The second round reuses the keyed state.
				d, err := staticRig(secret).Verify([]byte(c.body), header)
				testkit.Must(t, err)
				testkit.Equal(t, d, webhook.Delivery{Body: []byte(c.body), KeyID: "k"})
			}
		})
	}
}

var headerSpellings = map[string]error{
	"keyId=k1,sha256=" + opensslHex:                                        nil,
	"keyId=k1,sha256=" + opensslBase64:                                     nil,
	"SHA256=" + strings.ToUpper(opensslHex) + ",KEYID=k1":                  nil,
	" keyId = k1 ,\tsha256 = " + opensslHex + " ,\r\n":                     nil,
	"v=2,keyId=k1,flag,sha256=" + opensslHex + ",sha512=x":                 nil,
	"keyId=k1,sha256=" + opensslHex + ", keyId=k1,sha256=" + opensslBase64: nil,
	"":                              webhook.ErrMissingSignature,
	" ":                             webhook.ErrMissingSignature,
	"keyId=K1,sha256=" + opensslHex: webhook.ErrUnknownKey,
	"keyId=k1,sha256=" + strings.Repeat("0", 64): webhook.ErrBadSignature,
	"keyId=k1":                                                                webhook.ErrMalformedSignature,
	"keyId=k1,sha256=":                                                        webhook.ErrMalformedSignature,
	"sha256=" + opensslHex:                                                    webhook.ErrMalformedSignature,
	"keyId=,sha256=" + opensslHex:                                             webhook.ErrMalformedSignature,
	"keyId=k1 sha256=" + opensslHex:                                           webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslHex[:32]:                                      webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslHex[:63] + "g":                                webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslBase64[:43]:                                   webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslBase64[:43] + "A":                             webhook.ErrMalformedSignature,
	"keyId=k1,keyId=k2,sha256=" + opensslHex:                                  webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslHex + ",sha256=" + strings.Repeat("0", 64):    webhook.ErrMalformedSignature,
	"keyId=k1,sha256=" + opensslHex + ",padding=" + strings.Repeat("x", 4096): webhook.ErrMalformedSignature,
}

func TestHeaderSpellings(t *testing.T) {
	v := staticRig(webhook.NewSecret("k1", opensslSecret))
	for header, want := range headerSpellings {
		_, err := v.Verify([]byte(opensslBody), header)
		if !errors.Is(err, want) {
			t.Errorf("%.200q: got %v, want %v", header, err, want)
		}
		testkit.Omits(t, err, opensslHex[:16], opensslBase64[:16], opensslSecret)
	}
}

func FuzzHeader(f *testing.F) {
	for header := range headerSpellings {
		f.Add(header)
	}
	v := staticRig(webhook.NewSecret("k1", opensslSecret))
	f.Fuzz(func(t *testing.T, header string) {
		d, err := v.Verify([]byte(opensslBody), header)
		if err != nil {
			testkit.Equal(t, webhook.StatusCode(err), http.StatusUnauthorized)
			testkit.Omits(t, err, opensslHex, opensslBase64, "\n", "\x1b")
			return
		}
		if d.KeyID != "k1" || !strings.Contains(header, "k1") ||
			!strings.Contains(strings.ToLower(header), opensslHex) && !strings.Contains(header, opensslBase64) {
			t.Errorf("accepted %q", header)
		}
		_, err = v.Verify([]byte(opensslBody+" "), header)
		testkit.ErrorIs(t, err, webhook.ErrBadSignature)
	})
}

func TestAnyChangeIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	mutate := func(s string) string {
		b, i := []byte(s), random.IntN(len(s))
		switch random.IntN(3) {
		case 0:
			b[i] ^= byte(1 + random.IntN(255))
			return string(b)
		case 1:
			return s[:i] + s[i+1:]
		}
		return s[:i] + string(rune('0'+random.IntN(10))) + s[i:]
	}
	v := staticRig(webhook.NewSecret("k1", opensslSecret), webhook.NewSecret("k2", "another"), webhook.NewSecret("k", "a third"))
	for i := range 20_000 {
		parts := []string{opensslBody, "k1", []string{opensslHex, opensslBase64}[i%2]}
		which := random.IntN(3)
		parts[which] = mutate(parts[which])
		if which == 2 && strings.EqualFold(parts[2], opensslHex) {
			continue // the same digest
		}
		if _, err := v.Verify([]byte(parts[0]), "keyId="+parts[1]+",sha256="+parts[2]); webhook.StatusCode(err) != http.StatusUnauthorized {
			t.Fatalf("%q gave %v", parts, err)
		}
	}
}

func TestUnusableSecretsVerifyNothing(t *testing.T) {
	empty := webhook.NewSecret("k1", "")
	cached := webhook.NewSecretCache(func(context.Context) ([]webhook.Secret, error) {
		return []webhook.Secret{empty, webhook.NewSecret("k2", "fine")}, nil
	}, nil)
	for name, store := range map[string]webhook.SecretStore{
		"static":      webhook.StaticSecrets(empty),
		"zeros":       webhook.StaticSecrets(webhook.NewSecret("k1", "\x00\x00")),
		"cache":       cached,
		"own store":   storeFunc(func(context.Context, string) (webhook.Secret, error) { return webhook.Secret{}, nil }),
		"conflicting": webhook.StaticSecrets(key, scoped(events.ScopeOrganization, "A"), key),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newRig(store, webhook.Options{}).Verify(body, webhooktest.Sign(empty, body))
			testkit.ErrorIs(t, err, webhook.ErrUnusableSecret)
			testkit.Equal(t, webhook.StatusCode(err), http.StatusServiceUnavailable)
		})
	}
}

func TestSecretsPrintRedacted(t *testing.T) {
	cache := webhook.NewSecretCache(func(context.Context) ([]webhook.Secret, error) { return []webhook.Secret{key}, nil }, nil)
	v := webhook.NewVerifier(cache, nil)
	synctest.Test(t, func(t *testing.T) { // It returns once the fetch's goroutines have.
		_, err := v.Verify(body, webhooktest.Sign(key, body))
		testkit.Must(t, err)
	})

	type holder struct {
		secret  webhook.Secret
		pointer *webhook.Secret
		list    []webhook.Secret
	}
	text := testkit.Renderings(key, &key, holder{key, &key, []webhook.Secret{key}}, []webhook.Secret{key}, webhook.StaticSecrets(key), cache, v)
	value := []byte(key.Reveal())
	testkit.Omits(t, text, string(value), fmt.Sprintf("%x", value), strings.Trim(fmt.Sprintf("%d", value), "[]"))
	testkit.Contains(t, text, `KeyID:"k1"`, "REDACTED", `"v":"Secret{KeyID:`)

	testkit.Equal(t, key, webhook.NewSecret("k1", "first-secret-value"))
	testkit.Equal(t, key.Equal(webhook.NewSecret("k1", "other")), false)
}

func TestNoBodyProvesAnOriginWithoutTheKey(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	names := strings.Fields(`signed_scope organization_id KeyScope KeyOrganization key_scope key_organization - Origin Base Recovered RequestID`)
	values := strings.Fields(`"organization" "account" "A" "B" null true 1 {"KeyScope":"organization","KeyOrganization":"A"}`)
	keys := []webhook.Secret{scoped(events.ScopeAccount, ""), scoped(events.ScopeAccount, "A"), scoped(events.ScopeOrganization, "B"), key}
	for i := range 10_000 {
		payload := []byte(`{"event_type":"doc_completed","token":"t"`)
		for range random.IntN(8) {
			payload = fmt.Appendf(payload, ",%q:%s", names[random.IntN(len(names))], values[random.IntN(len(values))])
		}
		payload = append(payload, '}')
		d, err := webhook.NewVerifier(webhook.StaticSecrets(keys[i%4]), nil).Verify(payload, webhooktest.Sign(key, payload))
		testkit.Must(t, err)
		if e, err := d.Event(); err == nil && (e.Common().CheckOrganization("A") == nil || e.Common().Recovered || e.Common().RequestID != 0) {
			t.Fatalf("%s under %v gave %+v", payload, keys[i%4], e)
		}
	}
}
