// Package local_test runs control planes on this machine, through the command line alone.
// A test that counts failed requests has the machine to itself, and is never parallel.
package local_test

import (
	"testing"

	"github.com/garboard/garboard/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// up starts the default plane in a new state folder, and stores something in it.
func up(t *testing.T, flags ...string) *harness.Machine {
	t.Helper()
	m := harness.NewMachine(t)
	m.Garboard(append([]string{"up"}, flags...)...).OK()
	store(m)
	return m
}

const storedText = "kept-through-every-change"

func store(m *harness.Machine) {
	m.T.Helper()
	m.Cluster().Kubectl("create", "configmap", "stored", "--from-literal=text="+storedText).OK()
}

func wantStored(m *harness.Machine) {
	m.T.Helper()
	m.Cluster().Kubectl("get", "configmap", "stored", "-o", "yaml").OK(storedText)
}
