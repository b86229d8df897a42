package cli

import (
	"github.com/spf13/cobra"

	"harness.example/harness/lang"
)

func (a *app) graphCommand() *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use:               "graph [STEP...]",
		GroupID:           groupSee,
		Short:             "Show the steps and what each needs",
		Example:           "  harness graph --format dot | dot -Tsvg >graph.svg",
		ValidArgsFunction: a.completeSteps,
		RunE: func(cmd *cobra.Command, names []string) error {
			project, err := a.loadKnown(cmd.Context())
			if err != nil {
				return err
			}
			_, steps, err := project.Select(names)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.out.JSON(graphJSON(steps))
			case format == "mermaid":
				a.out.Mermaid(steps)
			case format == "dot":
				a.out.DOT(steps)
			default:
				a.out.Graph(steps)
			}
			return nil
		},
	}
	choiceFlag(cmd, &format, "format", "the `FORMAT`", "text", "mermaid", "dot")
	return cmd
}

func graphJSON(steps []*lang.Step) any {
	type node struct {
		Name  string    `json:"name"`
		Kind  lang.Kind `json:"kind"`
		Needs []string  `json:"needs"`
	}
	nodes := []node{}
	for _, s := range steps {
		nodes = append(nodes, node{s.Name, s.Kind, append([]string{}, s.Needs...)})
	}
	return map[string]any{"version": jsonVersion, "steps": nodes}
}
