// Package kubeclient makes controller-runtime clients that know Garboard's kinds.
package kubeclient

import (
	"errors"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Scheme has Kubernetes' kinds and Garboard's.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return scheme
}

// New is for commands: it has no cache, and logs nothing.
func New(config *rest.Config) (client.WithWatch, error) {
	log.SetLogger(logr.Discard())
	config.QPS = -1
	return client.NewWithWatch(config, client.Options{Scheme: Scheme()})
}
