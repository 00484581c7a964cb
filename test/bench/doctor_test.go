package bench_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/test/harness"
)

func timeDoctor(b *testing.B, path string) (seconds, mebibytes float64, report doctor.Report) {
	cmd := exec.Command(harness.Build(b, "cmd/garboard"), "doctor", "-o", "json", "--fail-on=never", path)
	began := time.Now()
	ended := harness.Run(b, cmd).OK()
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	return time.Since(began).Seconds(), peak, harness.Decode[doctor.Report](ended)
}

// BenchmarkDoctorSample takes turns with one thread that only decodes the same folder's YAML.
func BenchmarkDoctorSample(b *testing.B) {
	harness.Once(b)
	samples, dir := os.Getenv("GARBOARD_REAL_DUMPS"), b.TempDir()
	if samples == "" {
		b.Skip("GARBOARD_REAL_DUMPS names no folder of samples")
	}
	harness.Run(b, exec.Command("tar", "-xf", filepath.Join(samples, "must-gather-metal.tar.xz"), "-C", dir)).OK()
	harness.Build(b, "cmd/garboard")
	var ours, plain []float64
	for range turns {
		seconds, _, _ := timeDoctor(b, dir)
		began := time.Now()
		harness.Must(b, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".yaml" {
				return err
			}
			text, err := os.ReadFile(path)
			return errors.Join(err, yaml.Unmarshal(text, &map[string]any{}))
		}))
		ours, plain = append(ours, seconds), append(plain, time.Since(began).Seconds())
	}
	b.ReportMetric(harness.Median(ours), "doctor-s")
	b.ReportMetric(harness.Median(plain), "decode-s")
	harness.AtMost(b, harness.Median(ours)/harness.Median(plain), 1.0/6, "ratio")
}

// recorded returns a real object of the test bed's, as kubectl indents it, and its name.
func recorded(b *testing.B, kind, prefix string) (text, name string) {
	packed, err := os.Open("../../internal/dump/testdata/get.json.gz")
	harness.Must(b, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	harness.Must(b, err)
	var list struct{ Items []json.RawMessage }
	harness.Must(b, json.NewDecoder(unpacked).Decode(&list))
	for _, item := range list.Items {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(item, &object) != nil || object.Kind != kind {
			continue
		}
		if strings.HasPrefix(object.Namespace+"/"+object.Name, prefix) {
			var indented bytes.Buffer
			harness.Must(b, json.Indent(&indented, item, "        ", "    "))
			return indented.String(), object.Name
		}
	}
	b.Fatalf("no %s %s is recorded", kind, prefix)
	return "", ""
}

// generate writes copies of real objects: 30 pods a node, 10 a Deployment, 100 a namespace, and one in
// 1,000 crash-looping.
func generate(b *testing.B, nodes int) string {
	path := filepath.Join(b.TempDir(), "dump.json")
	file, err := os.Create(path)
	harness.Must(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	node, nodeName := recorded(b, "Node", "/node-1")
	fmt.Fprint(out, `{"apiVersion": "v1", "items": [`+"\n")
	for number := range nodes {
		fmt.Fprint(out, strings.ReplaceAll(node, nodeName, fmt.Sprint("worker-", number))+",\n")
	}
	healthy, healthyName := recorded(b, "Pod", "kube-system/coredns")
	crashing, crashingName := recorded(b, "Pod", "tenant/kube-scheduler")
	nodeField := regexp.MustCompile(`"nodeName": "[^"]*"`)
	healthy, crashing = nodeField.ReplaceAllString(healthy, "@node"), nodeField.ReplaceAllString(crashing, "@node")
	for number := range 30 * nodes {
		text, name := healthy, healthyName
		if number%1000 == 0 {
			text, name = crashing, crashingName
		}
		parts := strings.Split(name, "-")
		set, hash := strings.Join(parts[:len(parts)-1], "-"), parts[len(parts)-2]
		space := fmt.Sprintf(`"namespace": "team-%d"`, number/100)
		fmt.Fprint(out, strings.NewReplacer(name, fmt.Sprint("pod-", number),
			set, fmt.Sprintf("app%d-%s", number/10, hash),
			`"namespace": "kube-system"`, space, `"namespace": "tenant"`, space,
			"@node", fmt.Sprintf(`"nodeName": "worker-%d"`, number%nodes)).Replace(text), ",\n")
	}
	fmt.Fprint(out, `{}], "kind": "List"}`)
	harness.Must(b, out.Flush())
	return path
}

func BenchmarkDoctorLarge(b *testing.B) {
	harness.Once(b)
	harness.Build(b, "cmd/garboard")
	tenth, _, _ := timeDoctor(b, generate(b, 500))
	path := generate(b, 5000)
	whole, memory, report := timeDoctor(b, path)
	if report.Source.Counts["pods"] != 150000 || len(report.Findings) < 150 {
		b.Fatalf("it read %v, and has %d findings", report.Source.Counts, len(report.Findings))
	}
	info, err := os.Stat(path)
	harness.Must(b, err)
	b.ReportMetric(float64(info.Size()>>20), "input-MiB")
	// Only the smaller dump is within the size of a Terraform plan, so it is also searched for load balancers.
	harness.AtMost(b, tenth, 3, "tenth-s")
	harness.AtMost(b, whole, 30, "whole-s")
	harness.AtMost(b, memory, 2048, "MiB")
	harness.AtMost(b, whole/tenth, 12, "growth")
}
