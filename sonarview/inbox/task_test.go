package inbox

import (
	"errors"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

const day = 24 * time.Hour

func TestWhenATaskIsDueAgain(t *testing.T) {
	const now, never = moment(1_000_000_000_000), time.Duration(-1)
	bug := failure(ProblemReceiverFailed, errors.New("bug")).afterRunning()
	down := failure(ProblemAPIFailed, errors.New("down"))
	for name, c := range map[string]struct {
		cause    cause
		task     task
		decision decision
		most     time.Duration // jitter takes up to a fifth off
		attempts int
		state    state
	}{
		"a live failure":            {byArrival, task{}, bug, 0, 1, stateReady},
		"the provider's retry":      {byArrival, task{attempts: 4, dueAt: after(now, time.Hour)}, bug, time.Hour, 5, stateReady},
		"our first retry":           {byTask, task{attempts: 2}, bug, 5 * time.Minute, 2, stateReady},
		"our third":                 {byTask, task{attempts: 4}, bug, 80 * time.Minute, 4, stateReady},
		"our hundredth":             {byTask, task{attempts: 101}, bug, day, 101, stateReady},
		"the API's failure":         {byTask, task{}, down, 5 * time.Minute, 0, stateReady},
		"which has lasted":          {byTask, task{problem: ProblemAPIFailed, problemAt: after(now, -day)}, down, time.Hour, 0, stateReady},
		"a pause keeps its place":   {byTask, task{dueAt: now}, later(nil), 0, 0, stateReady},
		"the receiver refuses":      {byTask, task{attempts: 1}, failure(ProblemReceiverRefused, nil).afterRunning(), never, 1, stateReady},
		"a forgery frees no import": {byArrival, task{state: stateImported}, down, 0, 0, stateImported},
	} {
		t.Run(name, func(t *testing.T) {
			c.task.name = completedName
			got := (&rules{every: day}).reschedule(&facts{cause: c.cause, now: now, task: c.task}, c.decision)
			wait := time.Duration(got.dueAt-now) * time.Microsecond
			if c.most == never && got.dueAt != 0 || c.most != never && (wait > c.most || wait < c.most*4/5) {
				t.Errorf("it is due in %v, want about %v", wait, c.most)
			}
			testkit.Equal(t, got.attempts, c.attempts)
			testkit.Equal(t, got.state, c.state)
		})
	}
}

// constants returns the values of the package's constants of one type.
func constants(t *testing.T, file, typeName string) (values []string) {
	t.Helper()
	parsed, err := parser.ParseFile(gotoken.NewFileSet(), file, nil, 0)
	testkit.Must(t, err)
	for node := range ast.Preorder(parsed) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if name, ok := spec.Type.(*ast.Ident); ok && name.Name == typeName {
				values = append(values, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	if values == nil {
		t.Fatalf("%s has no constant of type %s", file, typeName)
	}
	return values
}

func TestTheTablesAndTheDocsKnowEveryState(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	testkit.Must(t, err)
	for _, typeName := range []string{"state", "lane"} {
		values := constants(t, "task.go", typeName)
		testkit.Contains(t, schema, "('"+strings.Join(values, "', '")+"')")
		for _, value := range values {
			testkit.Contains(t, string(page), "`"+value+"`")
		}
	}
}

func TestEveryKindIsListed(t *testing.T) {
	for _, kind := range constants(t, "problems.go", "ProblemKind") {
		if !slices.Contains(ProblemKinds(), ProblemKind(kind)) {
			t.Errorf("ProblemKinds lacks %s, so Health.Err would not name it", kind)
		}
	}
	testkit.Equal(t, len(FaultKinds()), len(constants(t, "health.go", "FaultKind")))
}
