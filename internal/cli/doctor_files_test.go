package cli

import (
	"os"
	"strings"
	"testing"
)

const (
	haproxyTCPOnly = "backend api\n  server a 127.0.0.1:6443 check\n"
	haproxyReadyz  = "backend api\n  option httpchk GET /readyz\n" +
		"  server a 127.0.0.1:6443 check check-ssl verify none\n"
	nginxUnchecked  = "upstream api {\n  server 127.0.0.1:6443;\n}\n"
	brokenTerraform = `resource "aws_lb" {{`
)

func TestDoctorFixesFilesOnlyWhenAsked(t *testing.T) {
	const advice = "Before you apply this, make sure that `curl -k https://API-SERVER:6443/readyz` prints ok. " +
		"If it does not, the new check marks every server down.\n"
	for _, test := range []struct {
		flags          string
		code           int
		stdout, stderr string
		file           string
	}{
		{"", exitBadAnswer, "`--fix` does that", "", haproxyTCPOnly},
		{"--fix --dry-run", exitBadAnswer, "+  option httpchk GET /readyz", advice, haproxyTCPOnly},
		{"--fix --skip lb-tcp-only", 0, "No findings", "", haproxyTCPOnly},
		{"--fix", 0, "of which 1 passed", "fixed haproxy.cfg\nThe checks help only if the API servers' " +
			"--shutdown-delay-duration exceeds the 6 s that they take to notice.\n" + advice, haproxyReadyz},
	} {
		t.Run(test.flags, func(t *testing.T) {
			enterFolderWith(t, map[string]string{"haproxy.cfg": haproxyTCPOnly})
			got := runDiagnosis(t, newDoctor(), "", strings.Fields(". "+test.flags)...)
			got.wantExit(t, test.code, "")
			if !strings.Contains(got.stdout, test.stdout) {
				t.Errorf("want %q in:\n%s", test.stdout, got.stdout)
			}
			if got.stderr != test.stderr {
				t.Errorf("standard error is %q, want %q", got.stderr, test.stderr)
			}
			if file, err := os.ReadFile("haproxy.cfg"); string(file) != test.file {
				t.Errorf("the file is %q (%v), want %q", file, err, test.file)
			}
		})
	}
}

func TestDoctorDryRunNamesWhatItDeclinesAndPrintsNoReport(t *testing.T) {
	for _, test := range []struct {
		name, file, flags string
		declines          bool
	}{
		{"reported", nginxUnchecked, "", true},
		{"skipped", nginxUnchecked, "--skip lb-no-check", false},
		{"ignored", "# garboard:ignore\n" + nginxUnchecked, "", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterFolderWith(t, map[string]string{"nginx.conf": test.file})
			got := runDiagnosis(t, newDoctor(), "", strings.Fields(". --fix --dry-run --fail-on never "+test.flags)...)
			got.wantExit(t, 0, "")
			if strings.HasPrefix(got.stderr, "declined nginx.conf:") != test.declines || got.stdout != "" {
				t.Errorf("got %q, and %q on standard error", got.stdout, got.stderr)
			}
		})
	}
}

func TestDoctorRequiresALoadBalancer(t *testing.T) {
	enterFolderWith(t, map[string]string{
		"good/haproxy.cfg":    haproxyReadyz,
		"other/haproxy.cfg":   "backend db\n  server a 127.0.0.1:5432 check\n",
		"broken/main.tf":      brokenTerraform,
		"unknown/haproxy.cfg": strings.Replace(haproxyReadyz, "/readyz", "{{ health_path }}", 1),
	})
	for _, test := range []struct {
		args    string
		code    int
		message string
	}{
		{"good --require-lb", 0, ""},
		{"other", 0, ""},
		{"other --require-lb", exitBadAnswer, "no load balancer in front of API servers"},
		{"good broken", 0, ""},
		{"good broken --require-lb", exitBadAnswer, "a file that could not be read"},
		{"good broken --require-lb --exclude *.tf", 0, ""},
		{"unknown", 0, ""},
		{"unknown --require-lb", exitBadAnswer, "the check of 1 load balancer is unknown"},
		{"unknown --require-lb --var health_path=/readyz?a=b", 0, ""},
	} {
		t.Run(test.args, func(t *testing.T) {
			runDiagnosis(t, newDoctor(), "", strings.Fields(test.args)...).wantExit(t, test.code, test.message)
		})
	}
}

func TestHeadKeepsOnlyTheStartOfItsInput(t *testing.T) {
	piped := &head{kept: make([]byte, maxPiped-3, maxPiped)}
	for _, more := range []string{"ab", "cd", "ef"} {
		if n, err := piped.Write([]byte(more)); n != len(more) || err != nil {
			t.Fatalf("writing %q gave %d, %v", more, n, err)
		}
	}
	if got := string(piped.kept[maxPiped-3:]); got != "abc" {
		t.Errorf("it ends in %q, want abc", got)
	}
}
