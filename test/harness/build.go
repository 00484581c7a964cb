package harness

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// releasedCommit is the release that stored format 1.
const releasedCommit = "c590a84db357ae323107b6e817c589a71f032647"

var testReleased = flag.Bool("released", false, "test the released garboard, to see that a test of a fault fails on it")

// Build compiles one of the module's programs, once, and returns its path.
func Build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	return buildIn(t, sourceUnderTest(t), pkg, flags)
}

// Released builds the garboard of the release that stored format 1. It needs the repository's history.
func Released(t testing.TB) string {
	t.Helper()
	return buildIn(t, releasedSource(t), "cmd/garboard", nil)
}

// BuildWithValidity builds another garboard, whose certificates last so long.
func BuildWithValidity(t testing.TB, validity time.Duration) string {
	t.Helper()
	const variable = "github.com/garboard/garboard/internal/controlplane/pki.validity"
	return Build(t, "cmd/garboard", "-ldflags=-s -w -X "+variable+"="+validity.String())
}

// Source returns a file of the module, by its path from the root.
func Source(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(sourceUnderTest(t), path))
	Must(t, err)
	return string(content)
}

// BuildWithFiles builds another garboard, with some files added or replaced. Their paths are from the module's root.
func BuildWithFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	replacements := map[string]string{}
	for path, content := range files {
		replacements[filepath.Join(sourceUnderTest(t), path)] = File(t, filepath.Base(path), content)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replacements})
	Must(t, err)
	return Build(t, "cmd/garboard", "-overlay", File(t, "overlay.json", string(overlay)))
}

func moduleRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

func sourceUnderTest(t testing.TB) string {
	if *testReleased {
		return releasedSource(t)
	}
	return moduleRoot()
}

// unpackReleased always uses the same folder, so that the go command's cache serves the next run.
var unpackReleased = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(moduleRoot(), ".tools", "released")
	const script = `mkdir -p "$0"; git archive -o "$0.tar" "$1"; tar -xf "$0.tar" -C "$0"; rm "$0.tar"`
	cmd := exec.Command("sh", "-ec", script, dir, releasedCommit)
	cmd.Dir = moduleRoot()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot read the released source from git: %w: %s", err, out)
	}
	return dir, nil
})

func releasedSource(t testing.TB) string {
	t.Helper()
	dir, err := unpackReleased()
	if err != nil {
		Lacks(t, err.Error())
	}
	return dir
}

var built sync.Map

func buildIn(t testing.TB, source, pkg string, flags []string) string {
	t.Helper()
	key := strings.Join(append([]string{source, pkg}, flags...), " ")
	once, _ := built.LoadOrStore(key, sync.OnceValues(func() (string, error) { return compile(source, pkg, flags) }))
	path, err := once.(func() (string, error))()
	Must(t, err)
	return path
}

func compile(source, pkg string, flags []string) (string, error) {
	dir, err := os.MkdirTemp(scratch, "bin")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, filepath.Base(pkg))
	args := slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags,
		[]string{"./" + pkg})
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}
