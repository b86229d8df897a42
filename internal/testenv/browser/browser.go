// Package browser starts a headless Chromium that keeps to itself, for tests and
// for the scripts that take pictures. The product does not link it.
package browser

import (
	"context"
	"os"
	"time"

	"github.com/chromedp/chromedp"
)

// Start returns the context of a first tab, in a new and empty profile.
func Start(ctx context.Context, program string) (tab context.Context, stop func(), err error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(3*time.Minute),            // a busy machine takes longer than the driver's 20 seconds
		chromedp.Flag("force-prefers-reduced-motion", true), // with no GPU, a spinner keeps it drawing
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise
	allocator, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	tab, stopTab := chromedp.NewContext(allocator)
	return tab, func() { stopTab(); stopAllocator() }, chromedp.Do(tab)
}
