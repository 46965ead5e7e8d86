package chaos_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// edit replaces a text in one file of the repository, for one build.
type edit struct{ file, old, replacement string }

// build compiles the example with testdata/controls.go, and with any mutations.
func build(t *testing.T, mutations ...edit) string {
	t.Helper()
	edits := append(mutations,
		edit{"examples/service/service.go", "&inbox.Options{", "&inbox.Options{Now: trialNow,"},
		edit{"examples/service/service.go", "http.NewServeMux()", "s.trialMux()"})
	controls, err := filepath.Abs("testdata/controls.go")
	testkit.Must(t, err)
	replace := map[string]string{filepath.Join(rig.Root(), "examples/service/controls.go"): controls}

	for _, e := range edits {
		original := filepath.Join(rig.Root(), e.file)
		latest, edited := replace[original]
		if !edited {
			latest, replace[original] = original, filepath.Join(t.TempDir(), "edited.go")
		}
		source, err := os.ReadFile(latest)
		testkit.Must(t, err)
		if n := strings.Count(string(source), e.old); n != 1 {
			t.Fatalf("%s has %q %d times, and the trial needs it once", e.file, e.old, n)
		}
		testkit.Must(t, os.WriteFile(replace[original], []byte(strings.Replace(string(source), e.old, e.replacement, 1)), 0o600))
	}

	overlay := filepath.Join(t.TempDir(), "overlay.json")
	index, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(overlay, index, 0o600))
	return rig.Build(t, "examples/service", "-overlay", overlay)
}
