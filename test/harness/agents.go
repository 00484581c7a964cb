package harness

import (
	"os/exec"
	"path/filepath"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/agent"
)

// AgentNode makes what a kubelet would: a Ready Node, and the pod of its agent, which has the node's name.
// It returns that pod's token for the tunnel.
func (c Cluster) AgentNode(api client.Client, name string) (token string) {
	c.T.Helper()
	ctx := c.T.Context()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name,
		Labels: map[string]string{corev1.LabelOSStable: "linux"}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	Must(c.T, api.Create(ctx, node))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: tunnel.AgentNamespace, Name: name},
		Spec: corev1.PodSpec{
			NodeName: name, ServiceAccountName: tunnel.AgentName,
			Containers: []corev1.Container{{Name: "a", Image: "a"}},
		}}
	Must(c.T, api.Create(ctx, pod))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:      []string{tunnel.Name},
		BoundObjectRef: &authenticationv1.BoundObjectReference{Kind: "Pod", Name: name},
	}}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: tunnel.AgentName}}
	Must(c.T, api.SubResource("token").Create(ctx, account, request))
	return request.Status.Token
}

// AgentOptions are those of an agent of the machine's plane.
func (m *Machine) AgentOptions(address, token string) agent.Options {
	file := File(m.T, "token", token)
	return agent.Options{
		Server: address, ServerName: tunnel.Name, CAFile: m.Path("pki", "ca.crt"), TokenFile: file,
		ReadyFile: filepath.Join(filepath.Dir(file), "ready"),
	}
}

// Agent prepares an agent as a process of its own.
func (m *Machine) Agent(o agent.Options) *exec.Cmd {
	return m.Command("agent", "--server", o.Server, "--ca-file", o.CAFile, "--token-file", o.TokenFile,
		"--ready-file", o.ReadyFile)
}
