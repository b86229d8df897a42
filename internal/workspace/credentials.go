package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The usual places of credentials, by the folder that they are in.
const (
	credentialsInHome = `.ssh .gnupg .netrc .git-credentials .aws .azure .kube .docker .terraform.d .vault-token .password-store
		.npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml
		.gradle/gradle.properties .pgpass .my.cnf .bash_history .zsh_history .claude .claude.json .codex .gemini .mozilla`
	credentialsInConfig = `git/credentials gh hub glab-cli gcloud op containers/auth.json opencode google-chrome chromium`
	credentialsInData   = `keyrings opencode`
	credentialsInCache  = `harness/agents git/credential huggingface/token`
	// Each of these variables names one of those places, or a list of them.
	credentialVariables = `GNUPGHOME NETRC AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG
		GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR NPM_CONFIG_USERCONFIG PGPASSFILE PASSWORD_STORE_DIR
		CLAUDE_CONFIG_DIR CODEX_HOME`
)

// credentialsExcept returns what a strict sandbox hides.
func credentialsExcept(allowed []string) []string {
	var paths []string
	add := func(variable, usual, names string) {
		usual = filepath.Join(os.Getenv("HOME"), usual)
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, filepath.Join(usual, name), filepath.Join(cmp.Or(os.Getenv(variable), usual), name))
		}
	}
	add("HOME", "", credentialsInHome)
	add("XDG_CONFIG_HOME", ".config", credentialsInConfig)
	add("XDG_DATA_HOME", ".local/share", credentialsInData)
	add("XDG_CACHE_HOME", ".cache", credentialsInCache)
	for variable := range strings.FieldsSeq(credentialVariables) {
		paths = append(paths, filepath.SplitList(os.Getenv(variable))...)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		// KUBECONFIG=/dev/null is a common way to have none.
		return !filepath.IsAbs(path) || path == os.DevNull ||
			slices.ContainsFunc(allowed, func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) })
	})
}
