package render_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/doctor/render"
)

func hostile(t *testing.T) *doctor.Report {
	s := clustertest.Parse(t, `Node $(reboot) {status: {conditions: `+
		`[{type: Ready, status: Unknown, message: "<script>alert(1)</script>\e[2J"}]}}`)
	report, err := doctor.Examine(&cluster.Source{Snapshot: s, Kind: "test"}, doctor.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestTextFromAClusterStaysText(t *testing.T) {
	var text, page bytes.Buffer
	plain := func(_ doctor.Severity, word string) string { return word }
	if err := errors.Join(render.Text(&text, hostile(t), plain), render.HTML(&page, hostile(t))); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text.String(), "\x1b") || !strings.Contains(text.String(), "taint node '$(reboot)'") {
		t.Errorf("the terminal gets %q", &text)
	}
	if strings.Contains(page.String(), "<script") || !strings.Contains(page.String(), "&lt;script&gt;") {
		t.Errorf("the page is %s", &page)
	}
}

func TestCISystemsGetEachFinding(t *testing.T) {
	for threshold, failures := range map[doctor.Severity]int{doctor.Warning: 1, "never": 0} {
		var out bytes.Buffer
		err := render.JUnit(&out, hostile(t), threshold)
		if err != nil || xml.Unmarshal(out.Bytes(), new(struct{})) != nil {
			t.Fatal(err, &out)
		}
		failed, cases := strings.Count(out.String(), "<failure"), strings.Count(out.String(), "<testcase")
		if failed != failures || cases < len(hostile(t).Checks) {
			t.Errorf("at %s: %s", threshold, &out)
		}
	}
	sarif, err := json.Marshal(render.SARIF(hostile(t), "test"))
	if err != nil || !strings.Contains(string(sarif), `"ruleId":"node-down","level":"error"`) {
		t.Errorf("%v: %s", err, sarif)
	}
}
