// Package dashboard tests the real binary's dashboard in a real Chromium. It is
// apart from the scripts so that they need not link the browser's driver.
//
// With HARNESS_SCREENSHOTS=DIR, the tests also save a picture of every view there.
package dashboard
