package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

// BenchmarkRepository has 100 modules of 10 Terraform files, each with a load balancer, among 9,000 other files.
func BenchmarkRepository(b *testing.B) {
	harness.Once(b)
	module, err := os.ReadFile("../../internal/lbcheck/testdata/cases/04-aws-dynamic-ok/main.tf")
	harness.Must(b, err)
	others := []struct{ ending, text string }{
		{".go", strings.Repeat("func serve(backend string) error { return listen(backend, \"server\") }\n", 100)},
		{".yaml", strings.Repeat("- name: install the server\n  package: {name: chrony, state: present}\n", 60)},
		{".md", strings.Repeat("The backend is a server, and the clients listen to it.\n", 100)},
	}
	root := b.TempDir()
	for number := range 10000 {
		dir, other := filepath.Join(root, fmt.Sprint("part-", number/100)), others[number%len(others)]
		if number%100 == 0 {
			other.ending, other.text = ".tf", string(module)
		} else if number%100 < 10 {
			other.ending, other.text = ".tf", ""
			for instance := range 20 {
				other.text += fmt.Sprintf("resource \"aws_instance\" \"n%d_%d\" {\n  ami  = var.image\n"+
					"  tags = { Name = \"node-${var.zone}\" }\n}\n", number, instance)
			}
		}
		harness.Must(b, os.MkdirAll(dir, 0o700))
		harness.Must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(number, other.ending)), []byte(other.text), 0o600))
	}
	var times []float64
	for range turns {
		seconds, _, report := timeDoctor(b, root)
		if times = append(times, seconds); report.Source.Balancers.Found != 100 {
			b.Fatalf("found %+v", report.Source.Balancers)
		}
	}
	harness.AtMost(b, harness.Median(times), 3, "s")
}
