package sonarview_test

import (
	"fmt"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

func TestAPlaceholderIsRefused(t *testing.T) {
	_, err := sonarview.ParseProfile([]byte(`{"secrets":{"organization":"CHOOSE"},"words":{"scopes":{"conta":"CHOOSE"}}}`))
	testkit.Contains(t, fmt.Sprint(err), `"secrets.organization" is still "CHOOSE"`, `"words.scopes.conta" is still "CHOOSE"`)

	_, err = sonarview.NewClient("https://api.example.invalid", "key", &sonarview.Options{Organization: "CHOOSE"})
	testkit.Contains(t, fmt.Sprint(err), `"organization" is still "CHOOSE"`)
}
