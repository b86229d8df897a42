package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	layers        = 10
	inputsPerStep = 10
	inputSize     = 2048
)

// A workload is steps in ten layers. Each joins the ten files of its own folder
// with one `cat`, and depends on the output of one step in the layer before.
type workload struct {
	steps   int
	folders int // of inputs; those past steps are read by none
}

func (w workload) String() string {
	return fmt.Sprintf("%d steps, %d files", w.steps, w.folders*inputsPerStep)
}

// A job is one step, as every tool is told of it.
type job struct {
	name, need string // need is "" in the first layer
}

func jobName(i int) string { return fmt.Sprintf("s%05d", i) }

func (w workload) jobs() []job {
	jobs := make([]job, w.steps)
	for i := range jobs {
		if jobs[i].name = jobName(i); i >= w.steps/layers {
			jobs[i].need = jobName(i - w.steps/layers)
		}
	}
	return jobs
}

func outputOf(name string) string { return "out/" + name + ".txt" }
func scriptOf(name string) string { return "cat src/" + name + "/*.txt > " + outputOf(name) }

func inputsOf(name string) (paths []string) {
	for i := range inputsPerStep {
		paths = append(paths, fmt.Sprintf("src/%s/%d.txt", name, i))
	}
	return paths
}

func content(words string) []byte {
	return bytes.Repeat([]byte(words+"\n"), inputSize/len(words))[:inputSize-len(words)]
}

// A copyOfWork is a workload on disk, for one tool alone.
type copyOfWork struct {
	workload
	tool tool
	command
}

func (c *copyOfWork) entrant() entrant { return entrant{name: c.tool.name, command: c.command} }

// generate writes a workload that has not been built.
func (b *bench) generate(t tool, w workload) (*copyOfWork, error) {
	dir, err := b.newFolder(fmt.Sprintf("%s-%d-%d", t.name, w.steps, w.folders))
	if err != nil {
		return nil, err
	}
	for i := range w.folders {
		for _, path := range inputsOf(jobName(i)) {
			if err := writeFile(dir, path, content(path)); err != nil {
				return nil, err
			}
		}
	}
	files := t.files(w.jobs())
	files["out/.keep"] = ""
	for name, text := range files {
		if err := writeFile(dir, name, []byte(text)); err != nil {
			return nil, err
		}
	}
	c := &copyOfWork{w, t, command{dir: dir, argv: t.argv, env: []string{"PATH=" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH")}}}
	if !t.usesGit {
		return c, nil
	}
	return c, errors.Join(b.git(dir, "init", "--quiet"), b.commit(dir))
}

// commit sends the files to one pack, since loose objects take minutes at this size.
func (b *bench) commit(dir string) error {
	return errors.Join(b.git(dir, "-c", "core.bigFileThreshold=1", "add", "--all"), b.git(dir, "commit", "--quiet", "--message", "Add the work"))
}

// upToDate returns a tool's copy of a workload with everything built. Ours adopts
// outputs with `accept`, which spares a long build and leaves the same records.
func (b *bench) upToDate(t tool, w workload) (*copyOfWork, error) {
	if c := b.built[t.name+w.String()]; c != nil {
		return c, nil
	}
	c, err := b.generate(t, w)
	if err != nil {
		return nil, err
	}
	first := c.command
	if t.name == ours {
		first.argv = []string{b.harness, "accept"}
		for _, j := range w.jobs() {
			first.argv = append(first.argv, j.name)
			err = errors.Join(err, writeFile(c.dir, outputOf(j.name), c.expected(j.name)))
		}
	}
	if err == nil {
		_, err = b.once(first)
	}
	b.built[t.name+w.String()] = c
	return c, err
}

func (c *copyOfWork) expected(name string) (joined []byte) {
	for _, path := range inputsOf(name) {
		data, _ := os.ReadFile(filepath.Join(c.dir, path)) // if it is missing, the tool fails
		joined = append(joined, data...)
	}
	return joined
}

// checkOutputs keeps a tool from winning by not doing the work.
func (c *copyOfWork) checkOutputs(jobs ...job) error {
	for _, j := range jobs {
		if got, err := os.ReadFile(filepath.Join(c.dir, outputOf(j.name))); err != nil || !bytes.Equal(got, c.expected(j.name)) {
			return fmt.Errorf("%s is not up to date in %s", outputOf(j.name), c.dir)
		}
	}
	return nil
}

func writeFile(dir, name string, data []byte) error {
	path, mode := filepath.Join(dir, name), os.FileMode(0o666)
	if strings.HasPrefix(name, "bin/") {
		mode = 0o777
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}
