package main

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

func TestAlertsAreValidAndFire(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal("promtool is missing, and CI allows no skip")
		}
		t.Skip("promtool is missing")
	}
	for _, args := range [][]string{{"check", "rules", "alerts.yml"}, {"test", "rules", "alerts_test.yml"}} {
		if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %q: %v\n%s", args, err, out)
		}
	}
}

// inRules returns the first group of each match in the alert rules.
func inRules(t *testing.T, pattern string) (found []string) {
	t.Helper()
	rules, err := os.ReadFile("alerts.yml")
	testkit.Must(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(rules), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("alerts.yml has nothing like %s", pattern)
	}
	return found
}

func TestEveryAlertIsSeenToFire(t *testing.T) {
	tests, err := os.ReadFile("alerts_test.yml")
	testkit.Must(t, err)
	for _, alert := range inRules(t, `alert: (\w+)`) {
		testkit.Contains(t, string(tests), `alertname="`+alert+`"`)
	}
}

func TestAlertsNameWhatTheServiceHas(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	testkit.Must(t, s.provider.Cancel(s.order("order-1").ID))
	s.get("/hooks/sign")

	metrics := s.get("/metrics")
	for _, name := range inRules(t, `(sonarsign_\w+)`) {
		if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(metrics) {
			t.Errorf("%s is not exported", name)
		}
	}
	testkit.Contains(t, metrics, `sonarsign_deliveries_total{outcome="processed"`, `sonarsign_deliveries_total{outcome="method_not_allowed"`)
	testkit.Contains(t, metrics, `sonarsign_receiver_runs_total{result="committed",trigger="live",type="doc_canceled"} 1`)
}

func TestGaugesAreAbsentWhileTheStateIsUnknown(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	testkit.Contains(t, s.get("/metrics"), "sonarsign_inbox_open 0\n")
	s.exec(`ALTER TABLE sonarsign_tasks RENAME TO elsewhere`)
	testkit.Omits(t, s.get("/metrics"), "sonarsign_inbox_")
}
