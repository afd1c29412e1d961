package approvals

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"paddock/internal/test/testbed"
)

// chromium is a tab of Chromium, driven over its DevTools protocol.
type chromium struct{ ctx context.Context }

// openTab starts a Chromium that can resolve no name, and so connects only to 127.0.0.1.
func openTab(t *testing.T, url string) tab {
	t.Helper()
	testbed.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.WindowSize(1180, 1100),
		chromedp.StartTimeout(2*time.Minute), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Getuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 9*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return tab{t, chromium{ctx}}.another(url)
}

func (p tab) devTools() context.Context { return p.browser.(chromium).ctx }

// another opens one more tab in the same Chromium. Each behaves as if it had the keyboard.
func (p tab) another(url string) tab {
	p.t.Helper()
	ctx, cancel := chromedp.NewContext(p.devTools())
	p.t.Cleanup(cancel)
	check(p.t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(p.t, err)
	page := tab{p.t, chromium{ctx}}
	page.open(url)
	return page
}

func (p tab) resize(width, height int64) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.devTools(), chromedp.EmulateViewport(width, height)))
}

func (p tab) travelTo(zone string) {
	p.t.Helper()
	_, err := chromedp.Call(p.devTools(), emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	check(p.t, err)
}

func (p tab) drag(from, to point) {
	p.t.Helper()
	for _, event := range []input.DispatchMouseEventParams{
		{Type: "mousePressed", X: from.x, Y: from.y}, {Type: "mouseMoved", X: to.x, Y: to.y}, {Type: "mouseReleased", X: to.x, Y: to.y},
	} {
		event.Button, event.ClickCount = "left", 1
		_, err := chromedp.Call(p.devTools(), input.DispatchMouseEvent, event)
		check(p.t, err)
	}
}

func (c chromium) open(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromium) eval(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression))
}

func (c chromium) clickAt(at point) error {
	return chromedp.Do(c.ctx, chromedp.MouseClickXY(at.x, at.y))
}

// key sends a key's text with its key-down, as a keyboard does. chromedp.KeyEvent sends it apart, so that it is typed even
// if the page has taken the key for a shortcut.
func (c chromium) key(key rune, ctrl bool) error {
	event := input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)}
	if known := kb.Keys[key]; known != nil {
		event.Key, event.Code, event.Text, event.WindowsVirtualKeyCode = known.Key, known.Code, known.Text, known.Windows
	}
	if ctrl {
		event.Modifiers, event.Text = int64(kb.ModifierCtrl), ""
	}
	if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, event); err != nil {
		return err
	}
	event.Type, event.Text = "keyUp", ""
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, event)
	return err
}
