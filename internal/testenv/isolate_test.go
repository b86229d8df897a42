package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestIsolateLeavesOnlyLoopbackAndNothingOfTheUsers(t *testing.T) {
	if !Inside() {
		bin := t.TempDir()
		if err := os.WriteFile(filepath.Join(bin, "claude"), nil, 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		t.Setenv("USERS_OWN", "secret")
	}
	if !Isolate(t, "PASSED_ON=yes") {
		return
	}
	if os.Getenv("USERS_OWN") != "" || os.Getenv("PASSED_ON") != "yes" {
		t.Errorf("environment: %q", os.Environ())
	}
	if entries, err := os.ReadDir(os.Getenv("HOME")); err != nil || len(entries) > 0 {
		t.Errorf("HOME holds %v, %v", entries, err)
	}
	if path, err := exec.LookPath("claude"); err == nil {
		t.Errorf("found %s", path)
	}
	if _, err := exec.LookPath("sh"); err != nil {
		t.Error(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}
