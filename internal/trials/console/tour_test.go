package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page")

// TestEveryPage opens each page in both languages, at the width of a desk and of a phone.
func TestEveryPage(t *testing.T) {
	axe, err := os.ReadFile(os.Getenv("AXE_CORE"))
	if err != nil {
		rig.Missing(t, "axe-core (set AXE_CORE to the path of axe.min.js, from the npm package)")
	}
	b := newBrowser(t)
	look := func(name string) { b.inspect(name, string(axe)) }
	visit := func(name, address string) {
		for _, language := range []string{"pt-BR", "en"} {
			b.open(address + "&lang=" + language)
			look(name)
		}
	}

	w := newWorld(t)
	admin := w.url + "/admin/?"
	w.check()
	visit("empty", admin)
	w.month()
	paid, refused, waiting := w.open("EMP-1402"), w.open("EMP-1403"), w.open("EMP-1404")
	w.must(w.provider.View(paid.ID, 0))
	w.pass(7 * time.Minute)
	w.complete(paid)
	w.must(w.provider.Refuse(refused.ID, 1, "A taxa não é a que combinamos."))
	w.must(w.provider.Sign(waiting.ID, 0))
	w.must(w.provider.View(waiting.ID, 1))
	w.check()
	visit("well", admin)

	failed := w.failing("EMP-1410", errBank)
	w.failing("EMP-1411", errBank)
	stray := w.complete(w.create("EMP-1420"))
	w.trackAs(w.create("EMP-1430"), 0)
	w.imported(23)
	w.check()
	day := func(offset int) string { return w.now().AddDate(0, 0, offset).Format(time.DateOnly) }
	period := "page=replay-all&type=doc_completed&from=" + day(-2) + "&to=" + day(1)
	for _, page := range [][2]string{
		{"overview", ""},
		{"problems", "page=problems&kind=imported"},
		{"paid", "page=request&token=" + paid.Token},
		{"refused", "page=request&token=" + refused.Token},
		{"waiting", "page=request&did=sync&token=" + waiting.Token},
		{"failed", "page=request&token=" + failed.Token},
		{"stray", "page=request&token=" + stray.Token},
		{"delivery", "page=delivery&position=1&token=" + paid.Token},
		{"claimed", "q=EMP-1420"},
		{"unknown", "q=Maria"},
		{"track", "page=track&token=" + stray.Token},
		{"dismiss", "page=dismiss&token=" + failed.Token},
		{"erase", "page=erase&token=" + paid.Token},
		{"replay", "page=replay&token=" + paid.Token},
		{"release-all", "page=release&kind=imported"},
		{"replay-all", period},
		{"correct", "page=correct&token=" + waiting.Token},
		{"done", "page=done&token=" + waiting.Token},
		{"run", "page=run&token=" + waiting.Token},
		{"erase-claims", "page=erase-claims&q=EMP-1420"},
		{"no-page", "page=none"},
	} {
		visit(page[0], admin+page[1])
	}
	w.admin("dismiss", failed.Token).submit("note", "Pago por fora.")
	visit("dismissed", admin+"page=request&token="+failed.Token)
	visit("track-twin", admin+"page=track&token="+w.adopted("EMP-1404").Token)
	visit("viewer", w.url+"/viewer/?page=request&token="+failed.Token)

	w.fail("EMP-1402", errBank)
	for language, label := range map[string]string{"pt-BR": "Reprocessar", "en": "Replay"} {
		b.open(admin + period + "&lang=" + language)
		b.confirm(label)
		look("progress")
	}

	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	_, err = chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark)
	w.must(err)
	w.provider.SetOutage(true)
	visit("dark-dead-api", admin+"page=request&token="+failed.Token)
	w.pass(time.Hour)
	visit("dark-fault", admin)
	w.must(w.db.Close())
	visit("dark-dead-database", admin)
}

// inspect finds what is wrong with the open page whatever it shows.
func (b *browser) inspect(name, axe string) {
	b.t.Helper()
	name += "-" + run(b, chromedp.Evaluate[string]("document.documentElement.lang"))
	if text := b.text(); strings.Contains(text, "missing text") || strings.Contains(text, "%!") {
		b.t.Errorf("%s has a broken text:\n%s", name, text)
	}
	if !run(b, chromedp.Evaluate[bool]("document.styleSheets.length == 1 && performance.getEntriesByType('resource').length == 0")) {
		b.t.Errorf("%s has lost its style, or fetches something", name)
	}
	run(b, chromedp.Evaluate[bool](axe+"; true"))
	for _, width := range []int64{360, 1200} {
		run(b, chromedp.EmulateViewport(width, 760))
		if over := run(b, chromedp.Evaluate[int]("document.documentElement.scrollWidth - innerWidth")); over > 0 {
			b.t.Errorf("%s is %d pixels wider than a screen of %d", name, over, width)
		}
		const violations = `axe.run({resultTypes: ["violations"]}).then(r => r.violations.map(v => v.id + ": " + v.nodes[0].html))`
		for _, violation := range run(b, chromedp.Evaluate[[]string](violations, chromedp.EvalAwaitPromise)) {
			b.t.Errorf("%s at %d pixels: axe-core finds %s", name, width, violation)
		}
		if *screenshots != "" {
			path := filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width))
			if err := os.WriteFile(path, run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}
