package lang

func (l *loader) loadRubrics(blocks []*block) {
	for _, b := range blocks {
		rubric, total := &Rubric{Name: b.label}, 0.0
		for _, score := range b.all("score") {
			v := l.view(score)
			s := Score{score.label, get[string](v, "description"), get[float64](v, "weight"), get[float64](v, "threshold")}
			if s.Threshold > 10 {
				l.errorf(v.at("threshold"), "Invalid `threshold`", "Scores are out of 10, so nothing could reach it.")
			}
			rubric.Scores, total = append(rubric.Scores, s), total+s.Weight
		}
		if total == 0 && !b.damaged {
			l.errorf(b.at, "Empty rubric", "Add a `score \"NAME\" { ... }` block with a weight above 0.")
		}
		for i := range rubric.Scores {
			rubric.Scores[i].Weight = rubric.Scores[i].Weight * 100 / total
		}
		l.rubrics[b.label] = rubric
	}
}

// builtInRubric returns nil for any other name. These words are in verdict
// keys: changing one has every step that uses it judged again.
func builtInRubric(name string) *Rubric {
	const (
		correctness  = "It does what the task asks, for ordinary input and at the edges."
		architecture = "Each part has one job, depends on little, and fits the code around it."
		robustness   = "Bad input and failures are handled and reported, and lose no data."
	)
	switch name {
	case "web":
		return &Rubric{name, []Score{
			{"design", "Layout, colour and type form one coherent whole that suits the product.", 30, 6},
			{"originality", "It shows deliberate choices rather than a template's or a library's defaults.", 25, 5},
			{"craft", "Spacing, contrast, states, accessibility and small screens are all attended to.", 20, 7},
			{"functionality", "A user can find and finish each task in the running page.", 25, 7},
		}}
	case "api":
		return &Rubric{name, []Score{
			{"correctness", correctness, 35, 7},
			{"architecture", architecture, 25, 6},
			{"robustness", robustness, 20, 7},
			{"performance", "Time, memory and queries stay in proportion as the data grows.", 20, 5},
		}}
	case "cli":
		return &Rubric{name, []Score{
			{"correctness", correctness, 35, 7},
			{"ux", "Help, flags, output, errors and exit codes are clear and follow convention.", 25, 6},
			{"robustness", robustness, 20, 7},
			{"architecture", architecture, 20, 5},
		}}
	case "general":
		return &Rubric{name, []Score{
			{"correctness", correctness, 35, 7},
			{"quality", "The code is clear, tested, and no more elaborate than the task needs.", 25, 6},
			{"completeness", "Every part of the task is done, with nothing stubbed or left for later.", 20, 7},
			{"robustness", robustness, 20, 5},
		}}
	}
	return nil
}
