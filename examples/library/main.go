// Library drives harness from Go: it loads the Harnessfile in a folder, prints
// the plan, and applies it if it costs no more than a dollar.
//
//	go run ./examples/library DIR
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"harness.example/harness/executor"
	"harness.example/harness/lang"
	"harness.example/harness/planner"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: library DIR")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	project, err := lang.Load(lang.Options{Dir: dir})
	if err != nil {
		return err
	}

	plan, err := planner.Plan(ctx, project, planner.Options{})
	if err != nil {
		return err
	}
	for _, step := range plan.Steps {
		fmt.Println("plan:", step.Name, step.Action)
	}
	if plan.MaxUSD == nil || *plan.MaxUSD > 1 {
		return fmt.Errorf("not applied: it may cost more than a dollar")
	}

	result, err := executor.Apply(ctx, project, executor.Options{Listen: func(e executor.Event) {
		if e.Type == "step_finished" {
			fmt.Println("done:", e.Step, e.Outcome)
		}
	}})
	if err != nil {
		return err
	}
	if result.Status != "passed" {
		return fmt.Errorf("the run ended as %s", result.Status)
	}
	return nil
}
