package speed_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// BenchmarkCommand times `sonarview status` as a process, from start to exit.
func BenchmarkCommand(b *testing.B) {
	program, a := rig.Build(b, "sonarview/cmd/sonarview"), statusAPI(b, 2)
	for _, n := range []int{1, 1000, 10_000} {
		var ids strings.Builder
		for id := range n {
			fmt.Fprintln(&ids, id+1)
		}
		b.Run(fmt.Sprint(n, "-ids"), func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(program, "status")
				cmd.Env, cmd.Stdin = []string{"SONARVIEW_BASE_URL=" + a.url, "SONARVIEW_API_KEY=key"}, strings.NewReader(ids.String())
				testkit.Must(b, cmd.Run())
			}
		})
	}
}
