package pki

import (
	"time"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// AdminGroup has cluster-admin through RBAC. Unlike with system:masters, that can be taken away.
const AdminGroup = "garboard:cluster-admins"

// Admin is the identity in the kubeconfig that users get.
var Admin = Client("garboard-admin", AdminGroup)

// Kubeconfig issues a self-contained kubeconfig whose cluster, user and context all have one name.
func (a Authority) Kubeconfig(name, server string, identity Identity, now time.Time) ([]byte, error) {
	pair, err := a.Issue(identity, now)
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(clientcmd.Config{
		APIVersion: "v1",
		Kind:       "Config",
		Clusters: []clientcmd.NamedCluster{
			{Name: name, Cluster: clientcmd.Cluster{Server: server, CertificateAuthorityData: a.Roots}},
		},
		AuthInfos: []clientcmd.NamedAuthInfo{
			{Name: name, AuthInfo: clientcmd.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}},
		},
		Contexts: []clientcmd.NamedContext{
			{Name: name, Context: clientcmd.Context{Cluster: name, AuthInfo: name}},
		},
		CurrentContext: name,
	})
}
