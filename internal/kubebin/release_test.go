package kubebin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func promise(size int64) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		fmt.Fprint(w, "the start")
	}
}

func TestDownloadFillsTheCache(t *testing.T) {
	m := newLinuxMachine(t)
	sum := sha256.Sum256([]byte(released(scheduler)))
	m.faults[scheduler+".sha256"] = answer(fmt.Sprintf("%X  %s\n", sum, scheduler))
	var progress strings.Builder
	set := m.find(Options{Progress: &progress})
	entry := m.cache.entry(wanted)
	wantEqual(t, set, setIn(entry, m.mirror+", cached in "+entry))
	for _, path := range set.paths() {
		content, err := os.ReadFile(path)
		must(t, err)
		wantEqual(t, string(content), released(filepath.Base(path)))
	}
	wantEqual(t, progress.String(), "Downloading Kubernetes 1.34.3 from "+m.mirror+`
  kube-apiserver          0 MB, SHA-256 checked
  kube-controller-manager 0 MB, SHA-256 checked
  kube-scheduler          0 MB, SHA-256 checked
`)
	wantEqual(t, m.find(Options{}).Source, "the cache in "+entry)
}

func TestFailedDownloadLeavesNothing(t *testing.T) {
	unavailable := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	for _, test := range []struct {
		name, file string
		fault      http.HandlerFunc
		want       string
	}{
		{"wrong checksum", scheduler, answer("something else"), "kube-scheduler fails its checksum"},
		{"truncated", scheduler, promise(1000), "kube-scheduler: the download was cut short"},
		{"too large for the disk", scheduler, promise(1 << 62), "no space left on device: kube-scheduler needs"},
		{"missing binary", scheduler, http.NotFound, "kube-scheduler: 404 Not Found"},
		{"server error", scheduler, unavailable, "503 Service Unavailable"},
		{"login page", scheduler + ".sha256", answer("<html>\n</html>"), "holds no SHA-256 digest"},
		{"empty checksum", scheduler + ".sha256", answer(""), "holds no SHA-256 digest"},
		{"unknown version", apiServer + ".sha256", http.NotFound, "cannot get Kubernetes 1.34.3: no such release"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := newLinuxMachine(t)
			m.faults[test.file] = test.fault
			_, err := Find(t.Context(), Options{Version: wanted})
			wantOneLineError(t, err, test.want)
			m.wantCached()
		})
	}
}

func TestCancelledDownloadLeavesNothing(t *testing.T) {
	m := newLinuxMachine(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m.faults[scheduler] = func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "the start")
		w.(http.Flusher).Flush()
		cancel()
		<-r.Context().Done()
	}
	_, err := Find(ctx, Options{Version: wanted})
	wantEqual(t, errors.Is(err, context.Canceled), true)
	m.wantCached()
}

func TestMirrorPasswordIsNotShown(t *testing.T) {
	m := newLinuxMachine(t)
	t.Setenv(mirrorVariable, strings.Replace(m.mirror, "://", "://user:secret@", 1)+"/")
	var progress strings.Builder
	_, err := Find(t.Context(), Options{Version: other, Progress: &progress})
	wantOneLineError(t, err, "404")
	shown := err.Error() + m.find(Options{Progress: &progress}).Source + progress.String()
	if strings.Contains(shown, "secret") {
		t.Errorf("the password is in %q", shown)
	}
}

func TestMirrorWithoutSchemeIsRefused(t *testing.T) {
	m := newLinuxMachine(t)
	t.Setenv(mirrorVariable, strings.TrimPrefix(m.mirror, "http://"))
	_, err := Find(t.Context(), Options{Version: wanted})
	wantOneLineError(t, err, "GARBOARD_DOWNLOAD_URL is not an http or https URL")
}
