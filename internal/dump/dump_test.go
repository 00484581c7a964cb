package dump_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/dump"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, content []byte) (*cluster.Source, error) {
	return dump.Load(t.Context(), []string{"-"}, bytes.NewReader(content))
}

// causes lists the findings at warning or above.
func causes(source *cluster.Source) string {
	var ids []string
	for _, f := range must(doctor.Examine(source, doctor.Options{})).Findings {
		if f.Severity.AtLeast(doctor.Warning) {
			ids = append(ids, f.ID)
		}
	}
	return strings.Join(slices.Sorted(slices.Values(ids)), " ")
}

const (
	inObjects = "dependency-down:Service/tenant/etcd-client drain-blocked:Pod/stuck/registry "
	allFive   = inObjects + "ip-leaked:IPPool/kube-system/10.201.4.240-29 " +
		"job-pods-piling-up:CronJob/pile/report quorum-colocated:StatefulSet/voters/app"
)

// The test bed's five incidents, as the real tools saved them. docs/development.md says how to record them anew.
func TestEachSourceGivesItsCauses(t *testing.T) {
	const withoutJobsAndPools = inObjects + "ip-pool-exhausted:Node/node-4 quorum-colocated:StatefulSet/voters/app"
	for name, want := range map[string]string{
		"gather.tar.xz": allFive, "inspect.tar.xz": allFive, "get.json.gz": allFive,
		"cluster-info.tar.xz": withoutJobsAndPools, "cluster-info.txt.gz": withoutJobsAndPools,
	} {
		source := must(dump.Load(t.Context(), []string{filepath.Join("testdata", name)}, nil))
		unexpected := slices.ContainsFunc(source.Problems, func(problem string) bool {
			return !strings.Contains(problem, "the kubelet no longer has it")
		})
		if got := causes(source); got != want || unexpected {
			t.Errorf("%s: got %s, with the problems %v", name, got, source.Problems)
		}
	}
}

func cleanJSON() string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("testdata/get.json.gz"))))))))
}

func TestFilesAsPeopleSaveThemReadAsCleanOnes(t *testing.T) {
	const other = `{"apiVersion": "v1", "items": [` +
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x", "uid": "1"}}], "kind": "List"}`
	for format, convert := range map[string]func(string) string{
		"json": func(text string) string { return text + "\n" },
		"yaml": func(text string) string { return string(must(yaml.JSONToYAML([]byte(text)))) },
	} {
		text, first := convert(cleanJSON()), convert(other)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for name, saved := range map[string]string{
			"clean": text, "CRLF": crlf, "BOM": "\ufeff" + text,
			"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
			"joined by cat": first + text + first, "joined by ---": first + "---\n" + text + "---\n",
			"a comment":        "# from the outage\n" + text,
			"a pasted command": "kubectl get all -A -o " + format + "\n" + text,
			"a whole terminal": "[core@host ~]$ oc get cm -o " + format + "\n" + first +
				"me@host:~$ kubectl get all\nWarning: v1 Endpoints is deprecated\n" + text + "[core@host ~]$ ",
		} {
			source, err := load(t, []byte(saved))
			if err != nil || causes(source) != allFive || len(source.Problems) > 0 {
				t.Errorf("%s, %s: %v, %+v", format, name, err, source.Problems)
			}
		}
	}
}

const podList = `apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: one, namespace: a, uid: u}
kind: PodList
`

func tarOf(files ...string) []byte {
	var packed bytes.Buffer
	entries := tar.NewWriter(&packed)
	for pair := range slices.Chunk(files, 2) {
		header := &tar.Header{Name: pair[0], Size: int64(len(pair[1]))}
		if target, isLink := strings.CutPrefix(pair[1], "-> "); isLink {
			header, pair[1] = &tar.Header{Name: pair[0], Typeflag: tar.TypeSymlink, Linkname: target}, ""
		}
		must(0, entries.WriteHeader(header))
		must(entries.Write([]byte(pair[1])))
	}
	must(0, entries.Close())
	return packed.Bytes()
}

func gzipOf(content []byte) []byte {
	var packed bytes.Buffer
	packer := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(packer.Write(content))
	must(0, packer.Close())
	return packed.Bytes()
}

func TestDamageIsNamedAndNeverTakenForAbsence(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "pods.yaml")
	must(0, os.WriteFile(outside, []byte(strings.ReplaceAll(podList, ": a,", ": linked,")), 0o600))
	const cutOff = `apiVersion: batch/v1
items:
- apiVersion: batch/v1
  kind: Job
  metadata: {name: cut, namespace: a}
`
	const badItem = `apiVersion: v1
items:
- kind: Pod
  metadata: {name: [
- kind: Pod
  metadata: {name: after, namespace: b}
kind: PodList
`
	source := must(load(t, gzipOf(tarOf(
		"x/namespaces/a/core/pods.yaml", podList,
		"x/namespaces/a/batch/jobs.yaml", cutOff,
		"x/namespaces/a/core/services.yaml", "",
		"x/namespaces/b/core/pods.yaml", badItem,
		"x/namespaces/c/pods/lone/lone.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: lone, namespace: c}",
		"x/namespaces/linked/core/pods.yaml", "-> "+outside,
	))))
	got := fmt.Sprint(source.Count(cluster.Pod), source.Pods.Full("a"), source.Pods.Full("b"), source.Pods.Full("c"),
		source.Jobs.Full("a"), source.Services.Full("a"), len(source.Problems))
	if got != "3 true false true false false 3" {
		t.Errorf("got %s, with %q", got, source.Problems)
	}

	text := cleanJSON()
	cut := must(load(t, []byte(text[:len(text)/2])))
	if cut.Count(cluster.Node) == 0 || cut.Pods.Any() || len(cut.Problems) != 1 {
		t.Errorf("half a file has %d nodes, with %q", cut.Count(cluster.Node), cut.Problems)
	}
}

func TestOtherShapesOfLists(t *testing.T) {
	var zipped bytes.Buffer
	entries := zip.NewWriter(&zipped)
	const items = `[{"metadata": {"name": "one", "namespace": "a"}, "spec": {"nodeName": "n"}}]`
	must(must(entries.Create(`bundle\cluster-resources\pods\a.json`)).Write([]byte(items)))
	must(0, entries.Close())
	for name, text := range map[string]string{
		"a zipped bundle with no kinds": zipped.String(),
		"the kind after the items":      `{"items": ` + items + `, "apiVersion": "v1", "kind": "PodList"}`,
		"indented": `apiVersion: v1
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: one, namespace: a}
    spec:
      nodeName: 'n'
kind: List
`,
		"anchors": `apiVersion: v1
items:
- kind: Thing
  spec: &id001
    nodeName: 'n'
- apiVersion: v1
  kind: Pod
  metadata: {name: one, namespace: a}
  spec: *id001
kind: List
`,
		"the old encoding": `{"selfLink": "/api/v1/namespaces/a/pods", "Items": [{"name": "one", "namespace": "a", ` +
			`"selfLink": "/api/v1/namespaces/a/pods/one", "Spec": {"NodeName": "n", "Priority": null}}]}
==== START logs for a/one ====
{"items": "a log line"}==== END logs for a/one ====
`,
	} {
		source, err := load(t, []byte(text))
		if err != nil || len(source.PodsOn("n")) != 1 || !source.Pods.Full("a") || len(source.Problems) > 0 {
			t.Errorf("%s: %v, %+v", name, err, source)
		}
	}
}

func TestOneClockThatIsAheadDoesNotSetTheTime(t *testing.T) {
	var nodes string
	for at, beat := range []string{"10:00", "10:01", "17:00"} {
		nodes += fmt.Sprintf("- {apiVersion: v1, kind: Node, metadata: {name: n%d}, status: "+
			"{conditions: [{type: Ready, status: 'True', lastHeartbeatTime: '2030-01-01T%s:00Z'}]}}\n", at, beat)
	}
	if now := must(load(t, []byte("items:\n"+nodes+"kind: List"))).Now; now.Format("15:04") != "10:01" {
		t.Errorf("it is %s", now)
	}
}

func TestWhatIsNoDumpIsRefused(t *testing.T) {
	nested := []byte(podList)
	for range 8 {
		nested = gzipOf(nested)
	}
	const manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: only-a-manifest, namespace: a}\n"
	newer := tarOf("x/"+dump.ManifestName, `{"format": 2}`, "x/namespaces/a/core/pods.yaml", podList)
	for want, content := range map[string][]byte{
		dump.ErrNothing.Error(): []byte(manifest),
		"more than 6 deep":      nested,
		"expands more than 250": gzipOf(tarOf("zeros", string(make([]byte, 300<<20)))),
		"in format 2":           newer,
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// The public samples are not part of the project. Their expected results are model-labelled.
func TestRealDumps(t *testing.T) {
	folder := os.Getenv("GARBOARD_REAL_DUMPS")
	if folder == "" {
		t.Skip("GARBOARD_REAL_DUMPS names no folder of samples")
	}
	for name, want := range map[string]string{
		"must-gather-metal.tar.xz": "replicas-colocated:StatefulSet/openshift-monitoring/alertmanager-main " +
			"replicas-colocated:StatefulSet/openshift-monitoring/prometheus-k8s",
		"must-gather-azure.tar.gz": "", "insights.tar.gz": "",
		"support-bundle.tar.gz": strings.ReplaceAll("@kube-system/coredns @kurl/registry "+
			"@longhorn-system/csi-attacher @longhorn-system/csi-provisioner @longhorn-system/csi-resizer "+
			"@longhorn-system/csi-snapshotter @projectcontour/contour workload-failing:Deployment/velero/velero",
			"@", "replicas-colocated:Deployment/"),
	} {
		if got := causes(must(dump.Load(t.Context(), []string{filepath.Join(folder, name)}, nil))); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// Whatever is read, doctor can examine.
func FuzzLoad(f *testing.F) {
	f.Add([]byte(podList))
	f.Add(must(yaml.YAMLToJSON([]byte(podList))))
	f.Add(tarOf(
		"namespaces/a/core/pods.yaml", podList,
		"timestamp", "2030-01-01 10:00:00 +0000 UTC",
		"namespaces/a/pods/one/c/c/logs/current.log", "x",
	))
	f.Add([]byte(`$ kubectl get pods
{"Items": [{"name": "a", "selfLink": "/pods/a"}]}
==== START logs for a/one ====
`))
	f.Add([]byte(`items:
- {apiVersion: v1, kind: Node, metadata: {name: m}, spec: {unschedulable: true}}
- apiVersion: v1
  kind: Pod
  metadata: {name: etcd-guard-m, namespace: a, deletionTimestamp: '2020-01-01T00:00:00Z'}
  spec: {nodeName: m}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: b, namespace: a}
  spec: {selector: {}, minAvailable: 50%}
kind: List`))
	f.Fuzz(func(t *testing.T, content []byte) {
		source, err := load(t, content)
		if err == nil {
			causes(source)
		} else if !errors.Is(err, dump.ErrNothing) && !strings.HasPrefix(err.Error(), "cannot read") {
			t.Fatal(err)
		}
	})
}
