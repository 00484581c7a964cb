//go:build e2e

package e2e_test

import (
	"testing"

	"github.com/garboard/garboard/test/harness"
)

func TestANodeResolvesItsOwnName(t *testing.T) {
	bed, _ := host(t)
	node := bed.Node(1)
	harness.Run(t, node.Command("getent", "hosts", node.Name())).OK(node.Address())
}
