package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve starts a server on loopback for the rest of the script.
func serve(ts *testscript.TestScript, args []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "served\n") }))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL)
}
