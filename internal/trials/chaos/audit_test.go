package chaos_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// verdict counts what went wrong.
type verdict struct {
	Lost, Twice, Invented, Backwards, WrongStatus, WrongMail int
	BadPDFs, TemporaryFiles, BadExports                      int
	HersAdopted, HerLinksFetched                             int

	Unlisted     int // events that waited for a person, and were not in Problems
	RanUnasked   int // events of an import that ran before their release
	ProblemsLeft int
	WrongReplays int
}

// watchStatuses has the database itself record each change of status.
func (f *fleet) watchStatuses() {
	rig.Exec(f.t, f.db, `CREATE TABLE moves (was text, became text)`)
	f.onUpdate("watch", `OLD.status <> NEW.status`, `INSERT INTO moves VALUES (OLD.status, NEW.status);`)
}

// watchRuns has it record each run of the receiver from now on, since each one locks its order.
func (f *fleet) watchRuns() {
	rig.Exec(f.t, f.db, `CREATE TABLE runs (order_id text)`)
	f.onUpdate("count_runs", `true`, `INSERT INTO runs VALUES (NEW.id);`)
}

func (f *fleet) onUpdate(name, condition, statement string) {
	trigger := `CREATE TRIGGER ` + name + ` AFTER UPDATE ON orders FOR EACH ROW WHEN (` + condition + `) `
	if f.dialect == dedupe.SQLite {
		rig.Exec(f.t, f.db, trigger+`BEGIN `+statement+` END`)
		return
	}
	rig.Exec(f.t, f.db, `CREATE FUNCTION `+name+`() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+statement+` RETURN NULL; END $$`)
	rig.Exec(f.t, f.db, trigger+`EXECUTE FUNCTION `+name+`()`)
}

// tally counts each value that a query selects.
func (f *fleet) tally(query string) map[string]int {
	f.t.Helper()
	rows, err := f.db.Query(query)
	testkit.Must(f.t, err)
	defer rows.Close()
	counts := map[string]int{}
	for rows.Next() {
		var value string
		testkit.Must(f.t, rows.Scan(&value))
		counts[value]++
	}
	testkit.Must(f.t, rows.Err())
	return counts
}

func (f *fleet) applied() map[string]int {
	return f.tally(`SELECT order_id || ' ' || event || ' ' || signer FROM order_history WHERE event <> 'doc_viewed'`)
}

// auditOrders compares the service's own tables with the stories.
func (f *fleet) auditOrders(stories []story, v *verdict) {
	applied, statuses := f.applied(), f.tally(`SELECT id || ' ' || status FROM orders`)
	for _, s := range stories {
		if s.closedByHand {
			continue
		}
		for _, row := range s.rows() {
			v.Lost += max(1-applied[row], 0)
			v.Twice += max(applied[row]-1, 0)
			delete(applied, row)
		}
		if s.end != "" {
			v.WrongStatus += 1 - statuses[fmt.Sprint(s.ExternalID, " ", s.end)]
		} else {
			v.WrongStatus += 1 - statuses[s.ExternalID+" sent"] - statuses[s.ExternalID+" in_progress"]
		}
	}
	v.Invented = len(applied)
	v.Backwards = rig.Count(f.t, f.db, `SELECT count(*) FROM moves WHERE was NOT IN ('sent', 'in_progress') OR became IN ('draft', 'sent')`)
	v.WrongMail = notOncePerCompletion(stories, f.tally(`SELECT args ->> 'order' FROM river_job`))
}

// notOncePerCompletion counts the orders whose tally is not 1 if they were paid, and 0 otherwise.
func notOncePerCompletion(stories []story, tally map[string]int) (wrong int) {
	for _, s := range stories {
		want := 0
		if s.end == events.StatusCompleted && !s.closedByHand {
			want = 1
		}
		if tally[s.ExternalID] != want {
			wrong++
		}
	}
	return wrong
}

// auditArchive wants the exact PDF of each completion, and no other file.
func (f *fleet) auditArchive(stories []story, v *verdict) {
	files, err := filepath.Glob(filepath.Join(f.data, "archive", "*.pdf"))
	testkit.Must(f.t, err)
	unexplained := len(files)
	for _, s := range stories {
		if s.end != events.StatusCompleted || s.kind == imported && s.closedByHand {
			continue
		}
		if pdf, err := f.keptPDF(s.Token); err == nil && bytes.Equal(pdf, f.provider.PDF(s.ID)) {
			unexplained--
		} else {
			v.BadPDFs++
		}
	}
	v.BadPDFs += unexplained
	for _, path := range f.temporaryFiles() {
		f.t.Log("a temporary file is left:", path)
		v.TemporaryFiles++
	}
}

func (f *fleet) keptPDF(token string) ([]byte, error) {
	pdf, err := f.desk.PDF(f.t.Context(), token)
	if err != nil {
		return nil, err
	}
	defer pdf.Close()
	return io.ReadAll(pdf)
}

// temporaryFiles lists all in the replicas' TMPDIR, and all in the archive but its PDFs.
func (f *fleet) temporaryFiles() (list []string) {
	for _, pattern := range []string{"tmp/*", "archive/*/*", "archive/*.tmp"} {
		found, err := filepath.Glob(filepath.Join(f.data, pattern))
		testkit.Must(f.t, err)
		list = append(list, found...)
	}
	return list
}

// auditExports checks the zips of about 100 completions, spread over the stories.
func (f *fleet) auditExports(stories []story, v *verdict) {
	for i, s := range stories {
		if i%(len(stories)/150) == 0 && s.end == events.StatusCompleted && !s.closedByHand && f.checkExport(s) != nil {
			v.BadExports++
		}
	}
}

func (f *fleet) checkExport(s story) error {
	var file bytes.Buffer
	if err := f.desk.Export(f.t.Context(), &file, s.Token); err != nil {
		return err
	}
	export, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		return err
	}
	sums, _ := fs.ReadFile(export, "SHA256SUMS")
	for _, entry := range export.File {
		content, err := fs.ReadFile(export, entry.Name)
		listed := strings.Contains(string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), entry.Name))
		if err != nil || !listed && entry.Name != "SHA256SUMS" {
			return errors.Join(os.ErrInvalid, err)
		}
	}
	pdf, _ := fs.ReadFile(export, "signed.pdf")
	timeline, _ := fs.ReadFile(export, "timeline.json")
	if !bytes.Equal(pdf, f.provider.PDF(s.ID)) || !bytes.Contains(timeline, []byte(s.Token)) {
		return os.ErrInvalid
	}
	return nil
}

// auditSister counts the tracked tokens that are not ours, and her PDFs that were asked for.
func (f *fleet) auditSister(stories []story, her *sister, d *downloads, v *verdict) {
	tracked := f.tally(`SELECT token FROM sonarsign_requests`)
	v.HerLinksFetched = int(her.fetched.Load())
	for _, s := range stories {
		delete(tracked, s.Token)
		if s.twin != nil {
			if _, asked := d.asked.Load(fmt.Sprint(s.twin.ID)); asked {
				v.HerLinksFetched++
			}
		}
	}
	v.HersAdopted = len(tracked)
}

func (f *fleet) problems() (list []inbox.Problem) {
	for p, err := range f.desk.Problems(f.t.Context()) {
		testkit.Must(f.t, err)
		list = append(list, p)
	}
	return list
}
