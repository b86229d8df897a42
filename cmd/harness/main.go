// Harness is make for coding agents: a Harnessfile says what must be true of a
// repository, and `harness apply` has agents and commands make it so.
package main

import (
	"os"

	"harness.example/harness/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
