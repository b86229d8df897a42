//go:build acceptance

// Package acceptance tries the running server, whose port is in PORT.
package acceptance

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
)

func send(t *testing.T, method, path, body string, want int) *http.Response {
	t.Helper()
	request, err := http.NewRequest(method, "http://127.0.0.1:"+os.Getenv("PORT")+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != want {
		t.Fatalf("%s %s answered %d, want %d", method, path, response.StatusCode, want)
	}
	return response
}

func TestALinkRedirects(t *testing.T) {
	var created struct{ Code string }
	if err := json.NewDecoder(send(t, "POST", "/links", `{"url": "https://example.com/a"}`, 201).Body).Decode(&created); err != nil {
		t.Fatal(err)
	}
	if to := send(t, "GET", "/"+created.Code, "", 302).Header.Get("Location"); to != "https://example.com/a" {
		t.Errorf("it redirects to %q", to)
	}
}

func TestBadRequests(t *testing.T) {
	send(t, "POST", "/links", `{"url": "javascript:alert(1)"}`, 400)
	send(t, "POST", "/links", `not JSON`, 400)
	send(t, "GET", "/missing0", "", 404)
}
