package hosted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// forward connects to POD:PORT through the API server, as kubectl port-forward does, with no listener here.
func (p *Plane) forward(_ context.Context, _, address string) (net.Conn, error) {
	pod, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer, err := p.forwarder(pod)
	if err != nil {
		return nil, err
	}
	tunnel, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if err != nil {
		return nil, fmt.Errorf("cannot forward a port of the pod %s: %w", pod, err)
	}
	stream := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(headers)
	}
	complaints, err := stream(corev1.StreamTypeError)
	var data httpstream.Stream
	if err == nil {
		data, err = stream(corev1.StreamTypeData)
	}
	if err != nil {
		tunnel.Close()
		return nil, err
	}
	ours, theirs := net.Pipe()
	// Whichever side ends first ends the other, and the one who reads ours learns of it from that.
	go func() { _, _ = io.Copy(io.Discard, complaints) }()
	go func() {
		_, _ = io.Copy(theirs, data)
		theirs.Close()
	}()
	go func() {
		_, _ = io.Copy(data, theirs)
		tunnel.Close()
	}()
	return ours, nil
}

// forwarder prefers WebSockets, which pass through more proxies.
func (p *Plane) forwarder(pod string) (httpstream.Dialer, error) {
	core, err := coreclient.NewForConfig(p.cluster.config)
	if err != nil {
		return nil, err
	}
	url := core.RESTClient().Post().Resource("pods").Namespace(p.Namespace).Name(pod).SubResource("portforward").URL()
	transport, upgrader, noSPDY := spdy.RoundTripperFor(p.cluster.config)
	tunnelled, noWebSocket := portforward.NewSPDYOverWebsocketDialerForStreaming(url, p.cluster.config)
	if err := errors.Join(noSPDY, noWebSocket); err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(tunnelled, direct, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}
