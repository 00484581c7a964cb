package scenario

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

func shrinkWithACorruptLeader(p plane) {
	p.apply(highlyAvailable).OK()
	p.store()
	leader := harness.Member(p.t, p.status(), v1alpha1.Leader)
	p.alter(leader, harness.Database)
	p.run("set", "--availability", "single").OK()
	p.wantStored()
	harness.Must(p.t, p.IsSetAside(leader))
}

func backupWithACorruptFollower(p plane) {
	p.apply(highlyAvailable).OK()
	p.store()
	follower := harness.Member(p.t, p.status(), v1alpha1.Follower)
	p.alter(follower, harness.Database)
	file := filepath.Join(p.t.TempDir(), "plane.tar")
	saved := p.run("backup", "--to", file).OK()
	content, err := os.ReadFile(file)
	harness.Must(p.t, err)
	if !bytes.Contains(content, []byte(harness.Canary)) {
		p.t.Error("the backup has the altered value")
	}
	saved.OK(follower.Name)
}

func damagedLogOfOneInThree(p plane) {
	p.apply(highlyAvailable).OK()
	p.store()
	follower := harness.Member(p.t, p.status(), v1alpha1.Follower)
	p.alter(follower, harness.WriteAheadLog)
	p.Bounce(follower)
	var calledHealthy string
	harness.Eventually(p.t, func() error {
		status := p.status()
		if harness.HasMember(status, follower.Name) {
			return fmt.Errorf("%s is still a member", follower.Name)
		}
		if status.Voters == "2/2" && meta.IsStatusConditionFalse(status.Conditions, v1alpha1.Degraded) {
			calledHealthy = fmt.Sprintf("%+v", status.Conditions)
		}
		return harness.Settled(status, 3)
	})
	if calledHealthy != "" {
		p.t.Errorf("while a voter was missing, the conditions were %s", calledHealthy)
	}
	harness.Must(p.t, p.IsSetAside(follower))
	p.wantStored()
}

func damagedLogOfTheOnlyMember(p plane) {
	p.apply("").OK()
	p.store()
	member := p.status().Members[0].InstanceStatus
	// Only what has reached the database can be recovered.
	harness.Eventually(p.t, func() error {
		database := filepath.Join(p.DataDir(member), string(harness.Database))
		return harness.Run(p.t, exec.Command("grep", "-q", harness.Canary, database)).Err()
	})
	p.alter(member, harness.WriteAheadLog)
	p.Bounce(member)
	p.awaitCondition(v1alpha1.Available, "QuorumLost")
	p.run("backup", "--to", p.t.TempDir()).OK("had no quorum")
	p.run("recover").Exits(2, "write-ahead log", "may be missing", "add --yes")
	p.run("recover", "--yes").OK("rebuilt from "+member.Name, "may be missing")
	p.wantStored()
}

func quotaBelowTheData(p plane) {
	p.apply("").OK()
	_, refused := p.Cluster().Fill(32)
	harness.Must(p.t, refused)
	p.apply("  etcd: {quota: 16Mi}").Exits(1, "spec.etcd.quota is 16 MiB", "still serves")
	p.Cluster().Kubectl("create", "configmap", "afterwards").OK()
	p.apply("  etcd: {quota: lots}").Refuses("spec.etcd.quota", "lots")
	p.apply("").OK()
}

// FullDisk is given a SingleReplica plane that is up, and a folder on its member's disk, which is small.
func FullDisk(t *testing.T, platform Platform, folder string) {
	p, ballast := plane{Platform: platform, t: t}, filepath.Join(folder, "ballast")
	p.store()
	harness.Run(t, exec.Command("dd", "if=/dev/zero", "of="+ballast, "bs=1M", "count=1000")).Exits(1)
	if _, refused := p.Cluster().Fill(100); refused == nil {
		t.Fatal("the disk is not full")
	}
	harness.Eventually(t, func() error {
		status := p.run("status")
		if strings.Contains(status.Stdout, "garboard restore") {
			t.Fatalf("a restore would discard writes: %s", status)
		}
		return status.Ended(1, "DiskFull", "free some space")
	})
	harness.Must(t, os.Remove(ballast))
	p.awaitSettled(1)
	p.wantStored()
}

var backupName = regexp.MustCompile(`[^\s,/]+_scheduled\.tar`)

// backupsBeside lists the scheduled backups in the same place as one of them.
func (p plane) backupsBeside(location string) []string {
	p.t.Helper()
	folder, _ := path.Split(location)
	return backupName.FindAllString(p.run("backups", "--from", folder).OK().Stdout, -1)
}

// awaitBackups waits until the plane has taken so many more scheduled backups, and returns the last.
func (p plane) awaitBackups(count int) (location string) {
	p.t.Helper()
	seen := map[string]bool{}
	harness.Eventually(p.t, func() error {
		if last := p.status().LastBackup; last != nil {
			seen[last.Location], location = true, last.Location
		}
		if len(seen) < count {
			return fmt.Errorf("the backups so far are %v", seen)
		}
		return nil
	})
	return location
}

func restoredNamesake(p plane) {
	p.apply(`  backup: {schedule: "@yearly", keep: 1}`).OK()
	original := p.awaitBackups(1)
	file := filepath.Join(p.t.TempDir(), "plane.tar")
	p.run("backup", "--to", file).OK()
	p.run("delete", "--yes").OK()

	p.run("restore", "--from", file).OK()
	p.apply(`  backup: {schedule: "@every 2s", keep: 1}`).OK()
	p.awaitBackups(3)
	p.apply("").OK()
	if names := p.backupsBeside(original); !slices.Contains(names, path.Base(original)) {
		p.t.Errorf("%s was deleted; there are %v", original, names)
	}
}

// unsupportedStoredVersion stands for a plane that was stored before its version's support ended.
func unsupportedStoredVersion(p plane) {
	p.apply("").OK()
	version := p.status().Version
	p.run("down").OK()
	p.EditState(func(state string) string { return strings.ReplaceAll(state, `"`+version+`"`, `"1.29.0"`) })
	p.run("status").Exits(1, "1.29.0", "the plane is down")
}
