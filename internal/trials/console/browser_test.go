package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

// browser is a tab of Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		rig.Missing(t, "chromium")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(t.TempDir()), chromedp.Flag("accept-lang", "en-US"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for flag := range strings.FieldsSeq(`headless disable-gpu disable-quic no-first-run disable-background-networking
		disable-component-update disable-sync disable-dev-shm-usage hide-scrollbars`) {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(stopTimer)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() { _ = chromedp.Cancel(ctx) })
	b := &browser{t, ctx}
	run(b, chromedp.EmulateViewport(1200, 800))
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *browser) in(t *testing.T) *browser { return &browser{t, b.ctx} }

func (b *browser) open(address string) {
	b.t.Helper()
	run(b, chromedp.Navigate(address))
}

// follow does something that loads a page, and waits for that page.
func (b *browser) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, step); err != nil {
		b.t.Fatal(err)
	}
}

// press clicks the page's first link or button that has that label.
func (b *browser) press(label string) {
	b.t.Helper()
	found := run(b, chromedp.Evaluate[bool](fmt.Sprintf(`(() => {
		const control = [...document.querySelectorAll("main a, main button, nav a")].find(e => e.textContent.trim() == %q)
		control?.setAttribute("data-chosen", "")
		return !!control
	})()`, label)))
	if !found {
		b.t.Fatalf("the page has no %q:\n%s", label, b.text())
	}
	b.follow(chromedp.Click(chromedp.CSS("[data-chosen]")))
}

// confirm ticks the box, and presses the button.
func (b *browser) confirm(label string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS("[name=confirmed]")))
	b.press(label)
}

func (b *browser) fill(name, value string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector("[name=%s]").value = %q`, name, value)))
}

func (b *browser) text() string { return run(b, chromedp.Evaluate[string]("document.body.innerText")) }

func (b *browser) want(texts ...string) {
	b.t.Helper()
	page := b.text()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.t.Errorf("the page lacks %q:\n%s", text, page)
		}
	}
}
