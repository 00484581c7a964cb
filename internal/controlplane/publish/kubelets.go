package publish

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/garboard/garboard/internal/plaintext"
)

const (
	nodesPerPage = 250
	// nodeLimit is four times what Kubernetes supports.
	nodeLimit = 20_000
	// nameLimit is the longest name of a Node.
	nameLimit = 253
)

// Kubelets returns the version of each node's kubelet, from the API server at a URL.
func (a *API) Kubelets(ctx context.Context, server string) (map[string]string, error) {
	client, err := coreclient.NewForConfig(a.config(server, 10*time.Second))
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	options := metav1.ListOptions{Limit: nodesPerPage}
	for range nodeLimit / nodesPerPage {
		nodes, err := client.Nodes().List(ctx, options)
		if err != nil {
			return nil, err
		}
		if len(versions)+len(nodes.Items) > nodeLimit {
			break
		}
		for _, node := range nodes.Items {
			version := plaintext.Clip(node.Status.NodeInfo.KubeletVersion, nameLimit)
			versions[plaintext.Clip(node.Name, nameLimit)] = version
		}
		if nodes.Continue == "" {
			return versions, nil
		}
		options.Continue = nodes.Continue
	}
	return nil, fmt.Errorf("the list of Nodes does not end within %d", nodeLimit)
}
