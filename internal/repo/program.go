package repo

import (
	"context"
	"strings"
)

// GitVersion is the version of the git program on PATH, such as "2.39.5".
func GitVersion(ctx context.Context) (string, error) {
	line, err := gitCommand{}.line(ctx, "version")
	return strings.TrimPrefix(line, "git version "), err
}

// Init makes dir a new repository, with no commits.
func Init(ctx context.Context, dir string) error {
	_, err := gitCommand{dir: dir, env: []string{"GIT_DEFAULT_HASH=sha1"}}.run(ctx, "init", "--quiet")
	return err
}
