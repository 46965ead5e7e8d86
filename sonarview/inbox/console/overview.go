package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

type overview struct {
	inbox.Health
	Verdict, Tone string
	Groups        []group
	Chart         chart
}

const examples = 3

func (v *visit) showHome() error {
	if strings.TrimSpace(v.query.Get("q")) != "" {
		return v.showSearch()
	}
	health, err := v.box.Health(v.ctx)
	if err != nil {
		return err
	}
	days, err := v.box.Activity(v.ctx, v.opts.Zone)
	if err != nil {
		return err
	}

	page, total := overview{Health: health, Chart: newChart(days)}, 0
	for _, kind := range inbox.ProblemKinds() {
		if health.Problems[kind] == 0 {
			continue
		}
		g, err := v.group(kind, health.Problems[kind], 0, examples)
		if err != nil {
			return err
		}
		page.Groups, total = append(page.Groups, g), total+g.Count
	}

	isUnused := slices.ContainsFunc(health.Faults, func(f inbox.Fault) bool { return f.Kind == inbox.FaultNothingTracked })
	switch {
	case isUnused && health.LastDelivery.IsZero():
		page.Verdict, page.Tone = v.say("overview.empty"), "wait"
	case len(health.Faults) > 0:
		page.Verdict, page.Tone = v.say("overview.faulty"), "bad"
	case total > 0:
		page.Verdict, page.Tone = v.sayCount("overview.problems", total), "warn"
	default:
		page.Verdict, page.Tone = v.say("overview.well"), "good"
	}
	return v.render(http.StatusOK, "overview", v.say("overview"), page)
}

// chart has a bar for each day, in a drawing that is 100 high and 10 wide for each.
type chart struct {
	Bars                       []bar
	First                      inbox.Day
	Delivered, Recovered, Most int
}

type bar struct {
	inbox.Day
	X                                int
	DeliveredHeight, RecoveredHeight float32
}

func newChart(days []inbox.Day) chart {
	c := chart{First: days[0]}
	for _, d := range days {
		c.Delivered, c.Recovered, c.Most = c.Delivered+d.Delivered, c.Recovered+d.Recovered, max(c.Most, d.Delivered+d.Recovered)
	}
	height := func(n int) float32 {
		if n == 0 {
			return 0
		}
		return max(98*float32(n)/float32(c.Most), 2) // One event among thousands still shows.
	}
	for i, d := range days {
		c.Bars = append(c.Bars, bar{d, 10*i + 1, height(d.Delivered), height(d.Recovered)})
	}
	return c
}
