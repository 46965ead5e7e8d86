//go:build !race

// The race detector makes sync.Pool drop items, so it would count allocations
// that users never see.

package webhook_test

import (
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestVerifyAllocatesNothing(t *testing.T) {
	v, payload := cachedVerifier(t, webhook.NewSecret("k1", opensslSecret)), []byte(opensslBody)
	for _, header := range []string{"keyId=k1,sha256=" + opensslHex, "SHA256=" + opensslBase64 + ", v=1, keyid=k1"} {
		testkit.Equal(t, testing.AllocsPerRun(100, func() {
			_, err := v.Verify(payload, header)
			testkit.Must(t, err)
		}), 0)
	}
}
