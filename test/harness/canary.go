package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Canary is a value that a test can find, and alter, on a member's disk.
const Canary = "a-value-that-must-not-change"

// StoreCanary writes it between other objects, so that it is on a page that etcd seldom writes again.
func (c Cluster) StoreCanary() {
	c.T.Helper()
	padding := "--from-literal=padding=" + strings.Repeat(".", 20_000)
	c.Kubectl("create", "configmap", "canary", "--from-literal=text="+Canary, padding).OK()
	for n := range 5 {
		c.Kubectl("create", "configmap", fmt.Sprint("after-canary-", n), padding).OK()
	}
}

// CheckCanary says why the cluster does not return it as it was stored.
func (c Cluster) CheckCanary() error {
	c.T.Helper()
	return c.Kubectl("get", "configmap", "canary", "-o", "jsonpath={.data.text}").Err(Canary)
}

// MemberFile is a pattern for a file in an etcd data folder.
type MemberFile string

// The files that hold values.
const (
	Database      MemberFile = "member/snap/db"
	WriteAheadLog MemberFile = "member/wal/*.wal"
)

// AlterCanary overwrites the value in place, as a failing disk might. It fails if the file does not hold it.
func AlterCanary(dataDir string, file MemberFile) error {
	paths, err := filepath.Glob(filepath.Join(dataDir, string(file)))
	if err != nil {
		return err
	}
	for _, path := range paths {
		if found, err := alterCanaryIn(path); found || err != nil {
			return err
		}
	}
	return errors.New(filepath.Join(dataDir, string(file)) + " does not hold the canary")
}

func alterCanaryIn(path string) (found bool, _ error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	altered := bytes.ToUpper([]byte(Canary))
	for at := bytes.Index(content, []byte(Canary)); at >= 0; at = bytes.Index(content, []byte(Canary)) {
		if _, err := file.WriteAt(altered, int64(at)); err != nil {
			return found, err
		}
		copy(content[at:], altered)
		found = true
	}
	return found, nil
}
