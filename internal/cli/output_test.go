package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestOutputFlag(t *testing.T) {
	for _, test := range []struct {
		args    string
		want    outputFormat
		refused bool
	}{
		{"", outputText, false},
		{"-o json", outputJSON, false},
		{"-o json --output text", outputText, false},
		{"-o yaml", outputText, true},
		{"--output=", outputText, true},
	} {
		t.Run(test.args, func(t *testing.T) {
			cmd := &cobra.Command{}
			format := addOutputFlag(cmd)
			err := cmd.ParseFlags(strings.Fields(test.args))
			if *format != test.want || (err != nil) != test.refused {
				t.Errorf("got %q with the error %v", *format, err)
			}
		})
	}
}

func TestPrintJSONIndentsAndLeavesCommandsReadable(t *testing.T) {
	var out strings.Builder
	if err := printJSON(&out, map[string]string{"next": "a && b > c"}); err != nil {
		t.Fatal(err)
	}
	if want := "{\n  \"next\": \"a && b > c\"\n}\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
