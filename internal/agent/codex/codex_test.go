package codex

import (
	"os/exec"
	"testing"
	"time"

	"harness.example/harness/lang"
)

func TestStrictSchema(t *testing.T) {
	schema := []byte(`{"$schema":"x","type":"object","required":["kept"],"properties":{
		"kept":{"type":["string","null"]},
		"list":{"type":"array","uniqueItems":true,"items":{"oneOf":[{"type":"object","properties":{"default":{"type":"integer","default":1}}}]}}}}`)
	const want = `{"additionalProperties":false,"properties":{"kept":{"type":["string","null"]},"list":{"anyOf":[{"items":{"anyOf":[` +
		`{"additionalProperties":false,"properties":{"default":{"anyOf":[{"type":"integer"},{"type":"null"}]}},"required":["default"],"type":"object"}` +
		`]},"type":"array"},{"type":"null"}]}},"required":["kept","list"],"type":"object"}`
	if got, err := strictSchema(schema); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	const answer = `{"kept":null,"list":[{"default":null},{"default":9007199254740993}]}`
	if got := withoutAddedNulls(answer, schema); got != `{"kept":null,"list":[{},{"default":9007199254740993}]}` {
		t.Errorf("got %s", got)
	}
}

func TestResetTime(t *testing.T) {
	zone := time.FixedZone("local", 3600)
	now := time.Date(2026, 3, 1, 9, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"Try again at 3:04 PM.":                   time.Date(2026, 3, 1, 15, 5, 0, 0, zone),
		"or try again at Mar 2nd, 2026 12:31 AM.": time.Date(2026, 3, 2, 0, 32, 0, 0, zone),
		"Try again later.":                        {},
	} {
		if got := resetTime(message, now); !got.Equal(want) {
			t.Errorf("%q: got %v, want %v", message, got, want)
		}
	}
}

func TestScript(t *testing.T) {
	for command, want := range map[string]string{
		`/bin/bash -c 'echo $A; ls *'`:          `echo $A; ls *`,
		`/bin/zsh -lc "echo 'it' "'$A'" \"b\""`: `echo 'it' $A "b"`,
		`/bin/sh -c ls`:                         `ls`,
		`ls -l`:                                 `ls -l`,
	} {
		if got := script(command); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestLaunchKeepsTextAsText(t *testing.T) {
	const awkward = "it's $(echo run) \"here\"\n\\"
	server := lang.MCPServer{Command: []string{"sh", "-c", `printf %s "$V$0"`, awkward}, Env: map[string]string{"V": awkward}}
	if got, err := exec.Command("sh", "-c", string(launch(server))).Output(); err != nil || string(got) != awkward+awkward {
		t.Errorf("got %q, %v", got, err)
	}
}
