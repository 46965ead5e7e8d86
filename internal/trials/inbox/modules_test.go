package inbox_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// linkedBy returns the other modules that a program links if it imports those packages.
func linkedBy(t *testing.T, packages ...string) []string {
	t.Helper()
	out := rig.Run(t, rig.Root(), []string{"GOWORK=off"}, "go",
		append([]string{"list", "-deps", "-f", `{{with .Module}}{{if not .Main}}links:{{.Path}}{{end}}{{end}}`}, packages...)...)
	modules := slices.DeleteFunc(strings.Fields(out), func(word string) bool { return !strings.HasPrefix(word, "links:") })
	slices.Sort(modules)
	return slices.Compact(modules)
}

func TestTheCoreTheInboxAndTheConsoleLinkFewModulesAndNoPgx(t *testing.T) {
	t.Parallel()
	modules := linkedBy(t, "./events", "./webhook", "./sonarview", "./sonarview/inbox", "./sonarview/inbox/console")
	if len(modules) > 8 {
		t.Errorf("a program links %d other modules: %v", len(modules), modules)
	}
	testkit.Omits(t, modules, "jackc")
	testkit.Contains(t, linkedBy(t, "./sonarview/inbox/pgxstore"), "jackc/pgx")
}
