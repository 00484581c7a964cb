// Package kubeclient makes controller-runtime clients that know Garboard's kinds.
package kubeclient

import (
	"cmp"
	"time"

	"errors"
	"k8s.io/client-go/discovery"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
)

// Scheme has Kubernetes' kinds, Cluster API's and Garboard's.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme),
		provider.AddToScheme(scheme), clusterv1.AddToScheme(scheme)))
	return scheme
}

// New is for commands: it has no cache, and logs nothing.
func New(config *rest.Config) (client.WithWatch, error) {
	log.SetLogger(logr.Discard())
	config.QPS = -1
	return client.NewWithWatch(config, client.Options{Scheme: Scheme()})
}

// MinorVersion asks a cluster for its minor version, which it gives as 29 or as 29+.
func MinorVersion(config *rest.Config) (string, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return "", err
	}
	return version.Minor, nil
}
