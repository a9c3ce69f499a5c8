// Package gitserver gives tests the real git: as a command, and as a server over
// HTTP and SSH on loopback. None of it reads the machine's git configuration,
// identity or keys, and everything ends with the test that started it.
// Under -short, a test that needs git is skipped.
package gitserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// Env is a whole environment for the real git, with a fixed identity.
func Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.DevNull, "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_CONFIG_COUNT=4",
		"GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
		"GIT_CONFIG_KEY_1=protocol.file.allow", "GIT_CONFIG_VALUE_1=always",
		// A git that goes on in the background would outlive its test's folder.
		"GIT_CONFIG_KEY_2=gc.auto", "GIT_CONFIG_VALUE_2=0",
		"GIT_CONFIG_KEY_3=maintenance.auto", "GIT_CONFIG_VALUE_3=false",
	}
}

// Try runs the real git in dir, and gives its output without the last line end.
// The error holds what it wrote to stderr.
func Try(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command("git", args...)
	command.Dir, command.Env, command.Stderr = dir, Env(), &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("git %s: %w\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimRight(string(output), "\n"), err
}

// Git is Try that fails the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	tool.SkipIfShort(t, "needs git")
	output, err := Try(dir, args...)
	check.NoError(t, err)
	return output
}

// TempDir is t.TempDir with its links resolved, as git reports paths.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check.NoError(t, err)
	return dir
}

// Init makes an empty checkout on the unborn branch main.
func Init(t testing.TB) string {
	t.Helper()
	dir := TempDir(t)
	Git(t, dir, "init", "--quiet", "--template=")
	return dir
}

// Clone makes a checkout, passing flags to git clone.
func Clone(t testing.TB, url string, flags ...string) string {
	t.Helper()
	dir := TempDir(t)
	Git(t, dir, append(append([]string{"clone", "--quiet", "--template="}, flags...), url, ".")...)
	return dir
}

// Write writes files, by their paths from dir, and the folders that they need.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
}

// Commit writes files, commits all changes in the checkout, and gives the commit's id.
func Commit(t testing.TB, dir, message string, files map[string]string) string {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--message", message)
	return Git(t, dir, "rev-parse", "HEAD")
}

// Fsck fails the test unless git finds the repository sound.
func Fsck(t testing.TB, dir string) {
	t.Helper()
	if output := Git(t, dir, "fsck", "--strict", "--no-dangling"); output != "" {
		t.Errorf("git fsck in %s:\n%s", dir, output)
	}
}

// Getenv turns variables into the function that packages take.
func Getenv(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}
