// Manpage writes a manual page for harness and each of its commands into a folder.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"harness.example/harness/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpage DIR")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "harness", Manual: "harness manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
