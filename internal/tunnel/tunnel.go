// Package tunnel holds what the engine knows of the tunnel, through which API servers reach workers that
// accept no connection. Package server runs beside each API server, and package agent on each worker.
// docs/architecture.md explains the design.
package tunnel

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	// DefaultPort is where agents connect to a hosted plane.
	DefaultPort = 8132
	// Name is in every tunnel server's certificates, and is the audience of an agent's token.
	Name = "garboard-tunnel"
	// AgentName is that of the agents' DaemonSet and ServiceAccount, in AgentNamespace.
	AgentName, AgentNamespace = "garboard-agent", "kube-system"

	// The paths on a server's control port. Only the first two are open to callers with no certificate.
	LivePath, StartedPath, PeersPath = "/livez", "/startedz", "/peers"

	// Ports is the number of ports that an API server and its tunnel server use, counted from the API server's.
	Ports = 3
	// MessageLimit bounds what a server and the engine tell each other.
	MessageLimit = 64 << 10
)

// RoutedName is the server name by which a router tells a plane's tunnel from its API.
func RoutedName(host string) string { return Name + "." + host }

// Address is where an API server listens. Its tunnel server has the next two ports.
type Address struct {
	Host string
	Port int
}

// API is the API server itself.
func (a Address) API() string { return a.at(0) }

// Relay is where the tunnel server takes agents that reached one of its peers first.
func (a Address) Relay() string { return a.at(1) }

// Control is where the tunnel server answers the engine and the kubelet.
func (a Address) Control() string { return a.at(2) }

func (a Address) at(offset int) string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port+offset)) }

// Peers is what the engine tells each tunnel server.
type Peers struct {
	// Relays has the relay address of each server, by name.
	Relays map[string]string `json:"relays"`
	// Agents is how many agents a new server should wait for.
	Agents int `json:"agents"`
}

// Status is a tunnel server's answer.
type Status struct {
	// KnowsNodes is false until the server has read the cluster's Nodes.
	KnowsNodes bool `json:"knowsNodes"`
	// ReadyNodes counts the Ready Linux nodes, and Agents those of them whose agent is connected.
	ReadyNodes int `json:"readyNodes"`
	Agents     int `json:"agents"`
	// Missing names the first few that have no agent.
	Missing []string `json:"missing,omitempty"`
	// SharingAddress names the first few nodes whose InternalIP another node has too.
	SharingAddress []string `json:"sharingAddress,omitempty"`
}

// Client calls tunnel servers.
type Client struct{ transport *http.Transport }

// NewClient needs a certificate from the plane's etcd CA, which no user of the plane can get.
func NewClient(config *tls.Config) *Client {
	config.ServerName = Name
	return &Client{&http.Transport{TLSClientConfig: config, IdleConnTimeout: 30 * time.Second}}
}

// Close ends the connections that are kept between calls.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// TellPeers tells a server of its peers, and returns its status.
func (c *Client) TellPeers(ctx context.Context, server Address, peers Peers) (status Status, _ error) {
	body, err := json.Marshal(peers)
	if err != nil {
		return status, err
	}
	url := "https://" + server.Control() + PeersPath
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, bytes.NewReader(body))
	if err != nil {
		return status, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return status, fmt.Errorf("the tunnel server answers %s", response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, MessageLimit))
	if err == nil {
		err = json.Unmarshal(content, &status)
	}
	return status, err
}
