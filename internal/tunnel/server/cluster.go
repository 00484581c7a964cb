package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/internal/tunnel"
)

// clockSkew is how far the clock of the API server that issued a token may be ahead.
const clockSkew = time.Minute

// Agent is an agent's pod, and the node that it runs on.
type Agent struct {
	Pod  string
	UID  types.UID
	Node string
}

// LiveCluster is a Cluster that reads the plane's API.
type LiveCluster struct {
	core coreclient.CoreV1Interface
	// keys verify service account tokens.
	keys jwt.VerificationKeySet

	mu     sync.Mutex
	byName map[string]*Node
	// listed is byName as a list, or nil if that has changed.
	listed []*Node
	synced bool
}

// FollowCluster follows the Nodes until ctx ends.
func FollowCluster(ctx context.Context, core coreclient.CoreV1Interface, keys jwt.VerificationKeySet) *LiveCluster {
	c := &LiveCluster{core: core, keys: keys, byName: map[string]*Node{}}
	go c.follow(ctx)
	return c
}

func (c *LiveCluster) follow(ctx context.Context) {
	// The first API server starts after its tunnel server, and a reflector would back off for many seconds.
	for sleep.For(ctx, nodesPoll) {
		if _, err := c.core.Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err == nil {
			break
		}
	}
	set := func(object any) {
		node := slim(object.(*corev1.Node))
		c.change(func() { c.byName[node.Name] = node })
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.core.RESTClient(), "nodes", "", fields.Everything()),
		ObjectType:    &corev1.Node{}, Transform: dropBulk,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: set, UpdateFunc: func(_, object any) { set(object) },
			DeleteFunc: func(object any) {
				// A Node always has a name.
				name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(object)
				c.change(func() { delete(c.byName, name) })
			},
		},
	})
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		c.change(func() { c.synced = true })
	}
}

// dropBulk leaves out the largest fields of a Node.
func dropBulk(object any) (any, error) {
	if node, isNode := object.(*corev1.Node); isNode {
		node.ManagedFields, node.Annotations, node.Status.Images = nil, nil, nil
	}
	return object, nil
}

func (c *LiveCluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.listed = nil
}

// Nodes returns false until the Nodes have been read.
func (c *LiveCluster) Nodes() ([]*Node, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listed == nil {
		c.listed = slices.Collect(maps.Values(c.byName))
	}
	return c.listed, c.synced
}

// claims are those of a service account token that is bound to a pod.
type claims struct {
	jwt.RegisteredClaims
	Kubernetes struct {
		Pod struct {
			Name string    `json:"name"`
			UID  types.UID `json:"uid"`
		} `json:"pod"`
	} `json:"kubernetes.io"`
}

// Authenticate checks a token's signature, and reads the node from the pod that the token is bound to.
// It makes no TokenReview: that passes admission, where a webhook could need the very agent that is asking.
func (c *LiveCluster) Authenticate(ctx context.Context, token string) (Agent, error) {
	var claimed claims
	_, err := jwt.ParseWithClaims(token, &claimed, func(*jwt.Token) (any, error) { return c.keys, nil },
		jwt.WithValidMethods([]string{"RS256", "ES256", "ES384", "ES512"}),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithAudience(tunnel.Name),
		jwt.WithSubject("system:serviceaccount:"+tunnel.AgentNamespace+":"+tunnel.AgentName))
	if err != nil {
		return Agent{}, fmt.Errorf("the token is not an agent's of this plane: %w", err)
	}
	agent := Agent{Pod: claimed.Kubernetes.Pod.Name, UID: claimed.Kubernetes.Pod.UID}
	if agent.Pod == "" {
		return Agent{}, errors.New("the token is not bound to a pod")
	}
	agent.Node, err = c.nodeOf(ctx, agent)
	return agent, err
}

var errPodGone = errors.New("the token's pod has been deleted, or has no node")

func (c *LiveCluster) nodeOf(ctx context.Context, agent Agent) (string, error) {
	pod, err := c.core.Pods(tunnel.AgentNamespace).Get(ctx, agent.Pod, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return "", errPodGone
	case err != nil:
		return "", fmt.Errorf("the tunnel server cannot read the token's pod: %w", err)
	case pod.UID != agent.UID || pod.Spec.NodeName == "":
		return "", errPodGone
	}
	return pod.Spec.NodeName, nil
}

// IsGone is false while the API cannot be reached.
func (c *LiveCluster) IsGone(ctx context.Context, agent Agent) bool {
	ctx, cancel := context.WithTimeout(ctx, recheckInterval)
	defer cancel()
	_, err := c.nodeOf(ctx, agent)
	return errors.Is(err, errPodGone)
}
