package webhook_test

import (
	"bytes"
	"compress/gzip"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func verify(store webhook.SecretStore, signer webhook.Secret) (webhook.Delivery, error) {
	return webhook.NewVerifier(store, nil).Verify(body, webhooktest.Sign(signer, body))
}

func TestNewSecretUnderTheSameKeyID(t *testing.T) {
	for name, storeOf := range map[string]func(*api) webhook.SecretStore{
		"cache":                  func(a *api) webhook.SecretStore { return a.SecretCache },
		"store around the cache": func(a *api) webhook.SecretStore { return storeFunc(a.Secret) },
	} {
		t.Run(name, func(t *testing.T) {
			withCache(t, func(t *testing.T, a *api) {
				a.expect("k1", nil)
				changed := scoped(events.ScopeOrganization, "A")
				a.list = []webhook.Secret{changed}
				time.Sleep(30 * time.Second)

				d, err := verify(storeOf(a), changed)
				testkit.Must(t, err)
				testkit.Equal(t, d.KeyOrganization, "A")
				_, err = verify(storeOf(a), webhook.NewSecret("k1", "value of k1"))
				testkit.ErrorIs(t, err, webhook.ErrBadSignature)
			})
		})
	}
}

func TestForgeriesCostAFetchEveryThirtySeconds(t *testing.T) {
	for name, c := range map[string]struct {
		apiDown bool
		status  int // once the list is old
	}{"API up": {false, 401}, "API down": {true, 503}} {
		t.Run(name, func(t *testing.T) {
			withCache(t, func(t *testing.T, a *api) {
				a.expect("k1", nil)
				if c.apiDown {
					a.fail(outage)
				}
				var err error
				for start := time.Now(); time.Since(start) < 100*time.Second; time.Sleep(100 * time.Millisecond) {
					_, err = verify(a, webhook.NewSecret("k1", "guess"))
					testkit.ErrorIs(t, err, webhook.ErrBadSignature)
				}
				testkit.Equal(t, webhook.StatusCode(err), c.status)
				testkit.Equal(t, a.fetches(), 4)
			})
		})
	}
}

func TestMismatchNamesHonestMistakes(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(body)
	testkit.Must(t, w.Close())

	const space, compressed, encoded = "white space", "compressed with gzip", `Content-Encoding is "br"`
	for name, c := range map[string]struct {
		secret   string
		arrived  []byte
		encoding string
		cause    string
	}{
		"line break in the secret": {key.Reveal() + "\r\n", body, "", space},
		"space before the secret":  {" " + key.Reveal(), body, "", space},
		"gzip":                     {key.Reveal(), zipped.Bytes(), "", compressed},
		"another encoding":         {key.Reveal(), []byte("x"), "br", encoded},
		"forgery":                  {key.Reveal(), []byte("x"), "identity", ""},
	} {
		t.Run(name, func(t *testing.T) {
			v, r := staticRig(webhook.NewSecret("k1", c.secret)), webhooktest.NewRawRequest(key, c.arrived)
			r.Header.Set(webhook.SignatureHeader, webhooktest.Sign(key, body))
			r.Header.Set("Content-Encoding", c.encoding)
			testkit.Equal(t, serve(v.Handler(accept), r).Code, 401)
			err := v.observed(t).Err
			testkit.Contains(t, err, c.cause)
			testkit.Omits(t, err, key.Reveal())
			if c.cause == "" {
				testkit.Omits(t, err, space, compressed, "Content-Encoding")
			}
		})
	}
}
