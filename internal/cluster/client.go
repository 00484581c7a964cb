package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Client reaches a live cluster, with no cache.
type Client struct {
	kubernetes.Interface
	// PageSize is how many objects a list returns at a time. 0 is all.
	PageSize int64
	// skew is how far the cluster's clock is ahead.
	skew atomic.Int64
	// serving is the certificate that came with the last answer.
	serving atomic.Pointer[Validity]
}

// Connect makes no request yet.
func Connect(config *rest.Config) (*Client, error) {
	c := &Client{PageSize: 500}
	config = rest.CopyConfig(config)
	// The API server's own fairness does the limiting.
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return answerReader{next, c} })
	var err error
	c.Interface, err = kubernetes.NewForConfig(config)
	return c, err
}

// REST makes requests to any path.
func (c *Client) REST() rest.Interface { return c.CoreV1().RESTClient() }

// Now is the time by the cluster's clock, so that a wrong clock here makes nothing look overdue.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// ServingCertificate is that of the API server which answered last. It is nil before that, and without TLS.
func (c *Client) ServingCertificate() *Validity { return c.serving.Load() }

// answerReader notes the time and the certificate that come with each answer.
type answerReader struct {
	next   http.RoundTripper
	client *Client
}

func (r answerReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.TLS != nil && len(response.TLS.PeerCertificates) > 0 {
		leaf := response.TLS.PeerCertificates[0]
		r.client.serving.Store(&Validity{NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter})
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		skew := time.Until(date)
		// The header has whole seconds.
		if skew.Abs() < 2*time.Second {
			skew = 0
		}
		r.client.skew.Store(int64(skew))
	}
	return response, nil
}

// Version is the API server's. It is also the quickest way to find that there is none.
func (c *Client) Version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var info version.Info
	result := c.REST().Get().AbsPath("/version").SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := decodeJSON(result, &info); err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("cannot reach the cluster: %w", err)
	}
	return info.GitVersion, nil
}

// May asks whether the user has a permission.
func (c *Client) May(ctx context.Context, what authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &what
	review, err := c.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("cannot check permissions: %w", err)
	}
	return review.Status.Allowed, nil
}

// Passing says whether a request that failed may succeed unchanged, as when an API server restarts.
func Passing(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err != nil
	}
	serverFault := status.ErrStatus.Code >= http.StatusInternalServerError
	return serverFault || apierrors.IsTooManyRequests(err) || apierrors.IsConflict(err)
}

// Persist repeats a call for as long as its failure is passing, or until ctx ends.
func Persist(ctx context.Context, call func(context.Context) error) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 15*time.Second)
		err := call(attempt)
		cancel()
		if !Passing(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(500 * time.Millisecond):
		}
	}
}
