package providers_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// profile has each line of a profile file under its dotted key.
type profile map[string]string

func (p provider) profilePath() string { return filepath.Join("testdata", p.name+".json") }

func (p provider) profile(t *testing.T) profile {
	data, err := os.ReadFile(p.profilePath())
	testkit.Must(t, err)
	return parseProfile(t, data)
}

func parseProfile(t *testing.T, data []byte) profile {
	t.Helper()
	var file object
	testkit.Must(t, json.Unmarshal(data, &file))
	lines := profile{}
	var flatten func(prefix string, section object)
	flatten = func(prefix string, section object) {
		for name, value := range section {
			if inner, ok := value.(object); ok {
				flatten(prefix+name+".", inner)
			} else {
				lines[prefix+name] = value.(string)
			}
		}
	}
	flatten("", file)
	return lines
}

// save writes the profile as a file, and returns its path.
func (p profile) save(t *testing.T) string {
	file := object{}
	for key, value := range p {
		names, section := strings.Split(key, "."), file
		for _, name := range names[:len(names)-1] {
			if section[name] == nil {
				section[name] = object{}
			}
			section = section[name].(object)
		}
		section[names[len(names)-1]] = value
	}
	data, err := json.Marshal(file)
	testkit.Must(t, err)
	path := filepath.Join(t.TempDir(), "profile.json")
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	return path
}
