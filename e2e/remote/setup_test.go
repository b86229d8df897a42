package remote

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"harness.example/harness/internal/testenv"
)

const oneCommand = `
-- repo/Harnessfile --
step "s" {
  run    = "echo $WORKER >out.txt"
  writes = ["out.txt"]
  labels = ["gpu"]
}
`

func TestABadSetUpIsNamedBeforeAnythingRuns(t *testing.T) {
	w := newWorld(t, oneCommand)
	git := w.path("exchange.git")
	deaf, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer deaf.Close()
	go func() {
		for conn, err := deaf.Accept(); err == nil; conn, err = deaf.Accept() {
			conn.Close()
		}
	}()
	nowhere := deaf.Addr().String()
	w.harness("apply", "--remote", w.server.address).finish(2).said("go together")
	w.harness("apply", "--remote-git", git).finish(2).said("go together")
	w.harness("apply", "--remote", "7233", "--remote-git", git).finish(2).said("as HOST:PORT")
	w.apply("--remote-lease", "1s").finish(2).said("from 5s to 1h")
	w.apply("--remote", nowhere).finish(2).said("cannot reach the Temporal server at " + nowhere)
	w.apply("--remote-git", w.path("missing.git")).finish(2).said("cannot use the git remote.*missing.git")
	w.apply("--remote-git", "https://me:token@"+nowhere+"/x.git").finish(2).said("credential helper")
	worker := func(args ...string) *process {
		return w.start("worker", w.command("worker", filepath.Join(bin, "harness-remote"), append([]string{"worker"}, args...)...)).finish(2)
	}
	worker("--remote", nowhere).said("cannot reach the Temporal server")
	worker("--remote", w.server.address, "--label", "Big GPU").said("small letters")
	worker("--remote", w.server.address, "--slots", "0").said("1 or more")
	w.env = append(w.env, "TEMPORAL_NAMESPACE=unheard-of")
	w.apply().finish(2).said("cannot use the namespace unheard-of")

	w.harness("apply").finish(0).said("Without --remote, every step runs on this machine")
	w.apply("--remote", nowhere).finish(0) // with nothing to do, it needs no server
}

func TestAMissingWorkerIsNamedAndAwaited(t *testing.T) {
	w := newWorld(t, oneCommand)
	w.worker("plain")
	w.lease = "5s"
	w.apply().finish(3).said(`"run_finished".*no worker at .* has the labels \[gpu\]`)
	w.isClean()
	w.lease = "1m"
	run := w.apply()
	run.says(`Waiting up to 1m0s, since no worker`)
	w.worker("big", "--label", "gpu")
	run.finish(0)
	w.has("repo/out.txt", "big\n")
}

func TestAnotherVersionIsNamedAndNotUsed(t *testing.T) {
	testenv.Slow(t)
	w := newWorld(t, oneCommand)
	other := t.TempDir()
	check(t, build(other, "v2", "harness-remote"))
	w.workerFrom(other, "new", "--label", "gpu")
	w.lease = "5s"
	w.apply().finish(3).said("worker new is version v2, and this harness is v1")

	check(t, os.Link(filepath.Join(bin, "harness"), filepath.Join(other, "harness")))
	mixed := w.command("user", filepath.Join(other, "harness"), "apply", "--remote", w.server.address, "--remote-git", w.path("exchange.git"))
	w.start("mixed", mixed).finish(2).said("harness-remote is version v2, and this harness is v1")
}

func TestAWorkerWithAnotherGitRemoteSaysSo(t *testing.T) {
	w := newWorld(t, oneCommand)
	w.git("init", "--quiet", "--bare", w.path("other.git"))
	w.worker("w1", "--label", "gpu", "--remote-git", w.path("other.git"))
	w.apply().finish(2).said("worker w1: the order is not in .*other.git")
	w.isClean()
}

func TestTLSAndAnAPIKeyComeFromTemporalsSettings(t *testing.T) {
	w := newWorld(t, oneCommand)
	plain := &http.Transport{Protocols: &http.Protocols{}}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: w.server.address})
	proxy.Transport, proxy.ErrorHandler = plain, func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+testenv.DummyKey {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(out, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)
	w.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	w.server = &server{address: front.Listener.Addr().String()}

	w.env = append(w.env, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+w.path("ca.pem"))
	w.apply().finish(2).said("Unauthorized")
	w.env = append(w.env, "TEMPORAL_API_KEY="+testenv.DummyKey)
	w.worker("w1", "--label", "gpu")
	w.git("remote", "add", "workers", "../exchange.git")
	w.apply("--remote-git", "workers").finish(0)
	w.has("repo/out.txt", "w1\n")
}

func TestAServerThatIsStillStartingIsAwaited(t *testing.T) {
	w := worldOn(t, ownServer(t, false), oneCommand)
	w.server.kill()
	w.start("w1", w.command("w1", filepath.Join(bin, "harness-remote"), "worker", "--remote", w.server.address, "--label", "gpu"))
	run := w.apply()
	time.Sleep(time.Second) // so that both are refused first
	w.server.start(t)
	run.finish(0)
	w.has("repo/out.txt", "w1\n")
}

func TestTheWayOnKeepsTheWorkers(t *testing.T) {
	w := newWorld(t, strings.Replace(oneCommand, `labels = ["gpu"]`, "approve = true", 1))
	w.worker("w1")
	w.apply().finish(3)
	w.harness("approve", "s", "--json=false").finish(0).said("harness apply --remote " + w.server.address + " --remote-git .*exchange.git")
}
