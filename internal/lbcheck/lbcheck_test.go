package lbcheck_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/garboard/garboard/internal/lbcheck"
	"github.com/garboard/garboard/internal/lbcheck/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachCase gives a copy of each folder of testdata, and its rows of expected.tsv.
func eachCase(t *testing.T, test func(t *testing.T, name, dir string, want []string)) {
	for _, set := range []string{"testdata/cases", "testdata/shapes"} {
		rows := map[string][]string{}
		table := strings.TrimSpace(string(must(os.ReadFile(set + "/expected.tsv"))))
		for _, line := range strings.Split(table, "\n")[1:] {
			cells := strings.Split(line, "\t")
			rows[cells[0]] = append(rows[cells[0]], strings.Join(cells[1:4], " "))
		}
		for name, want := range rows {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join(set, name))); err != nil {
				t.Fatal(err)
			}
			t.Run(name, func(t *testing.T) { test(t, name, dir, slices.Sorted(slices.Values(want))) })
		}
	}
}

func read(dir string) *lbcheck.Scan { return must(lbcheck.Read([]string{dir}, lbcheck.Options{})) }

func verdicts(dir string) []string {
	scan := read(dir)
	found := scan.Problems()
	for _, r := range scan.Results {
		name := must(filepath.Rel(dir, r.File.Path))
		found = append(found, fmt.Sprint(name, " ", r.File.Line(r.Offset), " ", r.Verdict))
	}
	return slices.Sorted(slices.Values(found))
}

func filesOf(dir string) map[string][]byte {
	files := map[string][]byte{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if !must(entry, err).IsDir() {
			files[path] = must(os.ReadFile(path))
		}
		return nil
	})
	return files
}

func everything(lbcheck.Result) bool { return true }

var (
	leadingSpaces = regexp.MustCompile(`(?m)^ +`)
	azureProtocol = regexp.MustCompile(`["'](Tcp|Https)["']`)
)

// savings are the ways in which people save the same file.
var savings = map[string]func(path string, text []byte) []byte{
	"as it is": func(_ string, text []byte) []byte { return text },
	"CRLF": func(_ string, text []byte) []byte {
		return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r"), nil), []byte("\n"), []byte("\r\n"))
	},
	"BOM": func(_ string, text []byte) []byte { return append([]byte("\ufeff"), text...) },
	"UTF-16": func(_ string, text []byte) []byte {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text))
	},
	"tabs": func(path string, text []byte) []byte {
		if slices.Contains([]string{".yaml", ".yml", ".template"}, filepath.Ext(strings.TrimSuffix(path, ".j2"))) {
			return text
		}
		return leadingSpaces.ReplaceAll(text, []byte("\t"))
	},
	"capitals": func(_ string, text []byte) []byte { return azureProtocol.ReplaceAllFunc(text, bytes.ToUpper) },
}

var declined = []string{
	"06-google-pool-no-check", "22-nginx-stream-passive", "port-range", "closed-readyz", "expects-401", "azure-basic",
	"plan", "k0s", "anonymous-off", "registry-module-inputs", "registry-target-groups", "other-terraform-provider",
	"envoy", "command-lines",
}

func TestEachCaseIsJudgedAndMendedHoweverItIsSaved(t *testing.T) {
	for how, save := range savings {
		t.Run(how, func(t *testing.T) {
			eachCase(t, func(t *testing.T, name, dir string, want []string) {
				for path, text := range filesOf(dir) {
					must(0, os.WriteFile(path, save(path, text), 0o600))
				}
				if got := verdicts(dir); !slices.Equal(got, want) {
					t.Fatalf("got %q, want %q", got, want)
				}
				before := filesOf(dir)
				changes, _ := read(dir).Fix(everything)
				for _, change := range changes {
					must(0, change.Write())
					was, is := before[change.Path], must(os.ReadFile(change.Path))
					lostCR := how == "CRLF" && bytes.Count(is, []byte("\n")) != bytes.Count(is, []byte("\r\n"))
					lostMark := (how == "BOM" || how == "UTF-16") && !bytes.HasPrefix(is, was[:2])
					if lostCR || lostMark {
						t.Errorf("%s is saved in another way now: %q", change.Path, is)
					}
				}
				after := read(dir)
				again, _ := after.Fix(everything)
				if len(again) > 0 || len(after.Results) != len(want) || len(after.Problems()) > 0 {
					t.Errorf("after the fix: %d more changes, and %q", len(again), verdicts(dir))
				}
				for _, r := range after.Results {
					faulty := r.Verdict != model.OK && r.Verdict != model.Unknown
					wasRight := r.Verdict == model.OK && strings.Contains(strings.Join(want, " "), " ok")
					if faulty != slices.Contains(declined, name) && !wasRight || faulty && r.Declined == "" {
						t.Errorf("after the fix it is %s, declined as %q", r.Verdict, r.Declined)
					}
				}
			})
		})
	}
}

func TestABrokenFileIsNamedAndTheOthersAreChecked(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/shapes/names-only")))
	must(0, os.WriteFile(filepath.Join(dir, "broken.tf"), []byte(`resource "aws_lb_target_group" "a" {`), 0o600))
	if scan := read(dir); len(scan.Results) != 1 || !strings.Contains(strings.Join(scan.Problems(), ""), "broken.tf") {
		t.Errorf("got %q", verdicts(dir))
	}
}

// FuzzFiles reaches every reader, since each is chosen by a file's name and content.
func FuzzFiles(f *testing.F) {
	endings := []string{".cfg", ".tf", ".json", ".bicep", ".yaml", ".j2", ".conf"}
	for path, text := range filesOf("testdata") {
		f.Add(uint8(max(slices.Index(endings, filepath.Ext(path)), 0)), text)
	}
	f.Fuzz(func(t *testing.T, ending uint8, text []byte) {
		dir := t.TempDir()
		must(0, os.WriteFile(filepath.Join(dir, "file"+endings[int(ending)%len(endings)]), text, 0o600))
		scan := read(dir)
		for _, r := range scan.Results {
			if r.Offset > len(r.File.Text) {
				t.Errorf("%s lies outside its file", r.Name)
			}
		}
		scan.Fix(everything)
	})
}

func TestASharedModuleIsKeptWhenItsOtherCallersAreOutOfSight(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"group": "variable \"port\" {}\n" +
			"resource \"aws_lb_target_group\" \"this\" {\n  port     = var.port\n  protocol = \"TCP\"\n}\n",
		"api": "module \"one\" {\n  source = \"../group\"\n  port   = 6443\n}\n",
		"db":  "module \"one\" {\n  source = \"../group\"\n  port   = 5432\n}\n",
	} {
		must(0, os.Mkdir(filepath.Join(dir, name), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name, "main.tf"), []byte(text), 0o600))
	}
	// The second pattern is a folder above the root, which must exclude nothing.
	excluding := lbcheck.Options{Exclude: []string{"db", filepath.Base(filepath.Dir(dir))}}
	for why, scan := range map[string]*lbcheck.Scan{
		"another service": read(dir),
		"outside":         read(filepath.Join(dir, "api")),
		"--exclude":       must(lbcheck.Read([]string{dir}, excluding)),
	} {
		changes, _ := scan.Fix(everything)
		if len(changes) > 0 || len(scan.Results) != 1 || !strings.Contains(scan.Results[0].Declined, why) {
			t.Errorf("want a refusal with %q, got %d changes and %+v", why, len(changes), scan.Results)
		}
	}
}

func TestAnIgnoreCommentAcceptsOneBalancer(t *testing.T) {
	const text = `backend a # garboard:ignore
backend b
 server s x:6443
# garboard:ignore
backend c
 server s x:6443
backend d # garboard:ignore
 server s x:6443
`
	var ignored []bool
	for _, r := range must(lbcheck.Read([]string{"-"}, lbcheck.Options{Stdin: []byte(text)})).Results {
		ignored = append(ignored, r.Ignored)
	}
	if !slices.Equal(ignored, []bool{false, true, true}) {
		t.Errorf("got %v", ignored)
	}
}

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestAClosedDistributionDeclinesOnlyItsOwnFixes(t *testing.T) {
	const balancer = "backend api\n  server one 192.0.2.11:6443 check\n"
	dir := folderWith(t, map[string]string{
		"edge/haproxy.cfg": balancer, "edge/install.sh": "k3s server\n",
		"lab/small.cfg": "# For kOps.\n" + balancer, "lab/large.cfg": balancer,
		"site/roles/door/templates/haproxy.cfg.j2": balancer, "site/roles/rke2/tasks/main.yml": "- name: rke2\n",
		"prod/haproxy.cfg": balancer, "notes/try.sh": "k0s install\n",
	})
	changes, _ := read(dir).Fix(everything)
	var fixed []string
	for _, change := range changes {
		fixed = append(fixed, must(filepath.Rel(dir, change.Path)))
	}
	if want := []string{"lab/large.cfg", "prod/haproxy.cfg"}; !slices.Equal(fixed, want) {
		t.Errorf("it fixes %q, want %q", fixed, want)
	}
	dir = folderWith(t, map[string]string{"lb/haproxy.cfg": balancer, "ansible/install.sh": "k3s server\n"})
	if changes, _ := read(dir).Fix(everything); len(changes) > 0 {
		t.Errorf("it fixes the only balancer of a k3s cluster: %s", changes[0].Path)
	}
}

func TestVariablesAreCheckedAndCanTurnABalancerOff(t *testing.T) {
	with := func(name, value string) (*lbcheck.Scan, error) {
		return lbcheck.Read([]string{"testdata/shapes/off-by-default"},
			lbcheck.Options{Vars: map[string]string{name: value}})
	}
	if _, err := with("with_entyr", "true"); err == nil || !strings.Contains(err.Error(), "with_entyr") {
		t.Errorf("a mistyped name gives %v", err)
	}
	if results := must(with("with_entry", "false")).Results; len(results) > 0 {
		t.Errorf("turned off, it gives %+v", results)
	}
	if got := read("testdata/shapes/off-by-default").Results[0].Switches; !slices.Equal(got, []string{"with_entry"}) {
		t.Errorf("it exists when %q is set", got)
	}
}

func TestTheTimeToNoticeIsThatOfTheMendedCheck(t *testing.T) {
	dir := folderWith(t, map[string]string{"keepalived.conf": `virtual_server 192.0.2.1 6443 {
  delay_loop 20
  real_server 192.0.2.11 6443 {
    TCP_CHECK {
    }
  }
}
`})
	if got := read(dir).Results[0].Notices(); got != 23*time.Second {
		t.Errorf("got %s, want the delay_loop that stays, and one retry", got)
	}
}
