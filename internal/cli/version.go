package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"harness.example/harness/internal/release"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				return a.out.JSON(map[string]any{"version": jsonVersion, "harness": release.Version(), "go": runtime.Version(), "platform": platform})
			}
			a.out.Line("harness %s (%s, %s)", release.Version(), runtime.Version(), platform)
			return nil
		},
	}
}
