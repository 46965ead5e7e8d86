package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// assumption is a row of the report.
type assumption int

const (
	host assumption = iota
	authentication
	routes
	secretsList
	scopes
	keyOwner
	status
	ownOrganization
	everyWord
	numbers
	creation
	pdfLink
	resendBody
	resendSends
	bothEvents
	digest
	secretEncoding
	payload
	bodyScope
	bodyOwner
	spelling
	origin
	assumptions // their count
)

const (
	needsAPI      = "The API did not answer."
	needsList     = "The secrets list must be read first."
	needsID       = "Give the number of a completed signature request."
	needsDelivery = "Use -listen to try this."
)

// rows has each assumption's name, and why it is usually not tried.
var rows = [assumptions]struct{ name, untried string }{
	host:            {"Host", needsAPI},
	authentication:  {"Authentication", "No route answered with success."},
	routes:          {"Routes", "No route answered with success."},
	secretsList:     {"Secrets list", needsAPI},
	scopes:          {"Scope of a key", needsList},
	keyOwner:        {"Owner of a key", needsList},
	status:          {"Status", needsID},
	ownOrganization: {"Your organization", "No status shows that the profile's organization owns a signature request."},
	everyWord:       {"Word for each meaning", "The profile maps no word of the provider."},
	numbers:         {"Number in the status", "The status must be read first."},
	creation:        {"Number at creation", "This check creates nothing. See in the provider's docs that creating a signature request gives its number."},
	pdfLink:         {"Fresh PDF link", needsID},
	resendBody:      {"Resend body", needsDelivery},
	resendSends:     {"What a resend sends", needsDelivery},
	bothEvents:      {"Both completion events", needsDelivery},
	digest:          {"Digest", needsDelivery},
	secretEncoding:  {"Secret encoding", needsDelivery},
	payload:         {"Payload", needsDelivery},
	bodyScope:       {"Scope in the body", needsDelivery},
	bodyOwner:       {"Owner in the body", needsDelivery},
	spelling:        {"Spelling of the owner", needsDelivery},
	origin:          {"Proven origin", needsDelivery},
}

// verdict is ordered: a row shows its worst.
type verdict int

const (
	untried verdict = iota
	holds
	warning // safe, and perhaps beyond the profile's cure
	missing // an optional field, which the SDK would silently read as absent
	fails
)

func (v verdict) String() string {
	return [...]string{"not tried", "holds", "WARNING", "MISSING", "FAILS"}[v]
}

type remark struct {
	verdict verdict
	text    string
}

type finding struct {
	verdict verdict
	remarks []remark
	outline []string // of the reply that the row is about
}

// Report is what a check found, and the profile that it leads to.
type Report struct {
	findings [assumptions]finding
	trouble  string // that says nothing about an assumption, such as an outage
	// Delivered is set if a delivery came. Nothing else tries the secret and the payload.
	Delivered bool
	advice
}

// note adds a remark to a row. A later reason for not trying replaces an earlier one.
func (r *Report) note(row assumption, v verdict, format string, args ...any) {
	f := &r.findings[row]
	if v == untried && f.verdict != untried {
		return
	}
	f.verdict = max(f.verdict, v)
	added := remark{v, strings.TrimSpace(fmt.Sprintf(format, args...))}
	f.remarks = slices.DeleteFunc(f.remarks, func(old remark) bool { return old.verdict == untried })
	if added.text != "" && !slices.Contains(f.remarks, added) {
		f.remarks = append(f.remarks, added)
	}
}

// show gives a row the outline to print if it does not hold.
func (r *Report) show(row assumption, replies ...any) { r.findings[row].outline = outline(replies...) }

func (r *Report) incomplete(row assumption, why string) {
	r.note(row, untried, "%s", why)
	r.trouble = why
}

func (r *Report) failed() bool {
	return slices.ContainsFunc(r.findings[:], func(f finding) bool { return f.verdict >= missing })
}

// Err returns nil if the profile fits all that was tried.
func (r *Report) Err() error {
	switch {
	case r.failed():
		return errors.New("not every assumption holds; follow the steps above, and run the check again")
	case r.trouble != "":
		return fmt.Errorf("the check is incomplete: %s", r.trouble)
	}
	return nil
}

// Lines returns the report as text. Servers wrote parts of it, so it may hold
// control characters.
func (r *Report) Lines() []string {
	const indent = "           "
	var (
		lines  []string
		shown  [][]string
		counts [fails + 1]int
	)
	for row, f := range r.findings {
		counts[f.verdict]++
		heading := fmt.Sprintf("%-9s  %-22s", f.verdict, rows[row].name)
		if f.verdict <= holds {
			if f.verdict == untried && len(f.remarks) == 0 {
				f.remarks = []remark{{text: rows[row].untried}}
			}
			for _, remark := range f.remarks {
				lines = append(lines, heading+"  "+remark.text)
				heading = strings.Repeat(" ", len(heading))
			}
			if len(f.remarks) == 0 {
				lines = append(lines, strings.TrimSpace(heading))
			}
			continue
		}

		lines = append(lines, strings.TrimSpace(heading))
		for _, remark := range f.remarks {
			if remark.verdict > holds {
				lines = append(lines, indent+remark.text)
			}
		}
		if len(f.outline) > 0 && !slices.ContainsFunc(shown, func(o []string) bool { return slices.Equal(o, f.outline) }) {
			shown = append(shown, f.outline)
			lines = append(lines, indent+"The provider sent these fields:")
			for _, line := range f.outline {
				lines = append(lines, indent+"  "+line)
			}
		}
	}
	lines = append(lines, "", fmt.Sprintf("Hold: %d. Fail: %d. Missing: %d. Warnings: %d. Not tried: %d.",
		counts[holds], counts[fails], counts[missing], counts[warning], counts[untried]))
	return append(lines, r.steps()...)
}
