package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// InstallWhereabouts applies its real CRDs, which hack/build-whereabouts puts beside it.
func (c Cluster) InstallWhereabouts() {
	c.T.Helper()
	c.Kubectl("apply", "-f", Tool(c.T, "whereabouts")+"-crds.yaml").OK()
	c.Await("", "get", "ippools,nodeslicepools,overlappingrangeipreservations")
}

// CNI is the real whereabouts plugin, with the cluster as its store.
type CNI struct {
	Program string
	// Settings are the fields of an ipam section that lead to the cluster.
	Settings string
}

// Whereabouts installs the plugin's CRDs, and points it at the cluster.
func (c Cluster) Whereabouts() CNI {
	c.T.Helper()
	c.InstallWhereabouts()
	flat := File(c.T, "whereabouts.conf", fmt.Sprintf(`{"kubernetes": {"kubeconfig": %q}}`, c.Kubeconfig))
	return CNI{
		Program:  Tool(c.T, "whereabouts"),
		Settings: fmt.Sprintf(`"type": "whereabouts", "configuration_path": %q`, flat),
	}
}

// Sandbox is one attachment of a pod, as a runtime tells a plugin of it.
type Sandbox struct {
	ID, Namespace, Pod, Node string
	// IPAM has the fields that choose the range.
	IPAM string
}

// Call runs ADD or DEL, and returns the addresses that were handed out.
func (c CNI) Call(command string, s Sandbox) (addresses []string, _ error) {
	cmd := exec.Command(c.Program)
	cmd.Env = append(os.Environ(), "CNI_COMMAND="+command, "CNI_CONTAINERID="+s.ID, "CNI_IFNAME=net1",
		"CNI_NETNS=/dev/null", "CNI_NETNS_OVERRIDE=1", "CNI_PATH=/nowhere",
		"CNI_ARGS=IgnoreUnknown=1;K8S_POD_NAMESPACE="+s.Namespace+";K8S_POD_NAME="+s.Pod, "NODENAME="+s.Node)
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"cniVersion": "1.0.0", "name": "net", "ipam": {%s, %s}}`,
		c.Settings, s.IPAM))
	out, err := cmd.Output()
	var result struct{ IPs []struct{ Address string } }
	if command == "ADD" && err == nil {
		err = json.Unmarshal(out, &result)
	}
	for _, ip := range result.IPs {
		address, _, _ := strings.Cut(ip.Address, "/")
		addresses = append(addresses, address)
	}
	if err != nil || command == "ADD" && len(addresses) == 0 {
		return nil, fmt.Errorf("%s for %s: %v: %s", command, s.Pod, fmt.Sprint(err), out)
	}
	return addresses, nil
}
