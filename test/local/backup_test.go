package local_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

func TestARestoredPlaneHasAllThatWasBackedUp(t *testing.T) {
	t.Parallel()
	m := up(t)
	file := filepath.Join(t.TempDir(), "plane.tar")
	belongings := m.Cluster().Belongings()
	m.Garboard("backup", "--to", file).OK()
	m.Garboard("backup", "--to", file).Refuses("exists", "--force")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	belongings.Diverge()

	t.Log("Stock tools open the file.")
	dir := t.TempDir()
	harness.Run(t, exec.Command("tar", "-xf", file, "-C", dir)).OK()
	etcdutl := harness.Build(t, "test/stocketcdutl")
	harness.Run(t, exec.Command(etcdutl, "status", filepath.Join(dir, "snapshot.db"))).OK("totalKey")
	harness.Run(t, exec.Command(etcdutl, "restore", filepath.Join(dir, "snapshot.db"),
		"--data-dir", filepath.Join(dir, "data"))).OK()

	t.Log("A bad file, or no consent, changes nothing.")
	good, err := os.ReadFile(file)
	harness.Must(t, err)
	before := m.Status()
	altered := bytes.Replace(good, []byte(storedText), bytes.ToUpper([]byte(storedText)), 1)
	for why, content := range map[string][]byte{"truncated": good[:len(good)/2], "altered": altered} {
		m.Garboard("restore", "--yes", "--from", harness.File(t, "bad.tar", string(content))).Refuses(why,
			"nothing was changed")
	}
	t.Run("a killed restore leaves no file behind", func(t *testing.T) { testKilledRestore(t, m.In(t), good) })
	m.Garboard("restore", "--from", file).Exits(2, "add --yes")
	m.Garboard("backup", "--to", "s3:/bucket/key").Refuses("s3://BUCKET/KEY")
	m.Garboard("restore", "copy", "--from", file).Exits(2, "choose another with --listen")
	if after := m.Status(); !slices.Equal(harness.Instances(after), harness.Instances(before)) {
		t.Errorf("the plane was %+v, and is %+v", before, after)
	}

	m.Garboard("delete", "--yes").OK()
	m.Garboard("restore", "--from", file).OK(before.Endpoint)
	belongings.WantBack()

	t.Run("on a schedule to S3", func(t *testing.T) { testScheduledBackups(t, m.In(t), belongings) })
}

func testKilledRestore(t *testing.T, m *harness.Machine, backup []byte) {
	temporary, restore := t.TempDir(), m.Command("restore", "--from", "-")
	restore.Env = append(restore.Env, "TMPDIR="+temporary)
	stdin, err := restore.StdinPipe()
	harness.Must(t, err)
	started := harness.Start(t, restore)
	// A pipe holds far less than this, so the command is in the middle of the snapshot afterwards.
	_, err = stdin.Write(backup[:len(backup)*3/4])
	harness.Must(t, err)
	harness.Must(t, restore.Process.Kill())
	started.Wait()
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("it left %v: %v", left, err)
	}
}

func testScheduledBackups(t *testing.T, m *harness.Machine, belongings harness.Belongings) {
	s3 := harness.StartS3(t, "127.0.0.1")
	// The first secret is wrong, and the file is as Windows saves it.
	credentials := harness.File(t, "credentials", "")
	useSecret := func(secret string) {
		content := "\ufeff[default]\r\naws_access_key_id = " + harness.S3KeyID +
			"\r\naws_secret_access_key = " + secret + "\r\n"
		harness.Must(t, os.WriteFile(credentials, []byte(content), 0o600))
	}
	useSecret("wrong")
	schedule := fmt.Sprintf(`  backup: {schedule: "@every 2s", keep: 2, to: "s3://%s/planes", `+
		`s3: {endpoint: %q, credentialsFile: %q}}`, harness.S3Bucket, s3.URL, credentials)
	m.Garboard("up", "-f", harness.SpecFile(t, schedule)).OK()
	harness.Eventually(t, func() error { return harness.Condition(m.Status(), v1alpha1.Degraded, "BackupFailed") })
	useSecret(harness.S3Secret)
	m.Garboard("up").OK()
	s3.AwaitRotated()

	response, err := http.Get("http://" + m.Status().Supervisor.Address + "/metrics")
	harness.Must(t, err)
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	if !regexp.MustCompile(`last_backup_timestamp_seconds\{.*\} [1-9]`).Match(metrics) {
		t.Errorf("there is no time of the last backup in\n%s", metrics)
	}

	t.Log("The plane is restored over itself.")
	m.Garboard("up", "-f", harness.SpecFile(t, "  backup: {}")).OK()
	m.Env = append(m.Env, s3.Env()...)
	m.Garboard("backup", "--to", "s3://"+harness.S3Bucket+"/by-hand.tar").OK()
	m.Garboard("backups", "--from", "s3://"+harness.S3Bucket+"/planes", "--verify").OK("_scheduled.tar",
		"the present plane")
	belongings.T = t
	belongings.Diverge()
	m.Garboard("restore", "--yes", "--from", "s3://"+harness.S3Bucket+"/by-hand.tar").OK("set-aside")
	belongings.WantBack()
	aside, _ := filepath.Glob(m.Path("set-aside", "before-restore-*", "members", "etcd-*", "member"))
	if len(aside) != 1 {
		t.Errorf("what was set aside is %v", aside)
	}
}
