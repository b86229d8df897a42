// Command harness-agent is the program behind the `api` backend. It is apart
// from harness so that harness does not link the model vendors' SDKs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"harness.example/harness/internal/apiagent"
)

func main() {
	o := apiagent.Options{Dir: ".", Env: os.Environ(), Prompt: os.Stdin}
	flag.Int64Var(&o.MaxOutput, "max-output", apiagent.DefaultMaxOutput, "the most `tokens` in one reply")
	flag.Int64Var(&o.CompactAt, "compact-at", apiagent.DefaultCompactAt, "summarise a conversation of this many `tokens`")
	version := flag.Bool("version", false, "print the version")
	flag.Parse()
	if info, ok := debug.ReadBuildInfo(); ok && *version {
		fmt.Println("harness-agent", info.Main.Version)
		return
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	answer, err := apiagent.Run(ctx, o)
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness-agent:", err)
		os.Exit(1)
	}
	fmt.Print(answer)
}
