// Package control is the protocol that a member's control port speaks, and its client.
// A member may be called by the releases next to its own, so fields are only ever added.
package control

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Ports is the number of ports that a member uses, counted from its client port.
const Ports = 3

// Address is a member's host and client port. Its peer port is the next, and its control port the one after.
type Address struct {
	Host string
	Port int
}

// ParseAddress reads HOST:PORT.
func ParseAddress(text string) (Address, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return Address{}, err
	}
	number, err := strconv.Atoi(port)
	return Address{Host: host, Port: number}, err
}

// AddressOfPeer finds a member from its entry in etcd's member list.
func AddressOfPeer(peerURL string) (Address, error) {
	address, err := ParseAddress(strings.TrimPrefix(peerURL, "https://"))
	address.Port--
	return address, err
}

// Client is where the member serves etcd's gRPC API.
func (a Address) Client() string { return a.at(0) }

// PeerURL is where the member speaks raft.
func (a Address) PeerURL() *url.URL { return &url.URL{Scheme: "https", Host: a.at(1)} }

// Control is where the member serves health, metrics and this protocol.
func (a Address) Control() string { return a.at(2) }

func (a Address) at(offset int) string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port+offset)) }

// Traffic says whether a member takes client requests.
type Traffic string

// The states of traffic.
const (
	Serving  Traffic = "serving"
	Draining Traffic = "draining"
	Drained  Traffic = "drained"
)

// Status is a member's account of itself. Until etcd has opened its data, ID is zero.
type Status struct {
	ID        uint64 `json:"id"`
	ClusterID string `json:"clusterID"`
	Leader    bool   `json:"leader"`
	// InSync means that a linearizable read has just succeeded, so that Applied and Members are current.
	InSync   bool    `json:"inSync"`
	Applied  uint64  `json:"applied"`
	Members  []Peer  `json:"members"`
	Ready    bool    `json:"ready"`
	Problem  string  `json:"problem,omitempty"`
	Traffic  Traffic `json:"traffic"`
	Stopping bool    `json:"stopping"`
	// DataLost means that the files that the member has open are no longer in its data folder.
	DataLost      bool  `json:"dataLost"`
	DatabaseBytes int64 `json:"databaseBytes"`
	DatabaseInUse int64 `json:"databaseInUse"`
	Quota         int64 `json:"quota"`
	Revision      int64 `json:"revision"`
	// Committed is how much of the raft log the member knows to be committed.
	Committed uint64 `json:"committed"`
	// LastInSync is when this process was last InSync.
	LastInSync time.Time `json:"lastInSync,omitzero"`
	// BeingRead means that a snapshot is being taken.
	BeingRead bool `json:"beingRead,omitempty"`
	// LowDiskSpace means that the disk has no room for a second copy of the database.
	LowDiskSpace bool `json:"cramped,omitempty"`
	// LogDamaged means that the member cannot read its write-ahead log. It stays out of raft, and
	// offers its database, which is whole and at Revision.
	LogDamaged bool `json:"logDamaged,omitempty"`
	// ReceivingSnapshot means that a founder's snapshot is arriving.
	ReceivingSnapshot bool `json:"receivingSnapshot,omitempty"`
	// AwaitsSnapshot is true of a founder that has yet to be sent its data.
	AwaitsSnapshot bool `json:"awaitsSnapshot,omitempty"`
	Defragmenting  bool `json:"defragmenting,omitempty"`
	// Defragmented is how long ago this process last ended a defragmentation, and DefragmentedAt the revision then.
	Defragmented   time.Duration `json:"defragmented,omitempty"`
	DefragmentedAt int64         `json:"defragmentedAt,omitempty"`
	// Alarm names what makes the whole cluster refuse writes.
	Alarm string `json:"alarm,omitempty"`
}

// Peer is an entry in etcd's member list.
type Peer struct {
	ID      uint64 `json:"id"`
	URL     string `json:"url"`
	Learner bool   `json:"learner"`
}

// Hash sums a member's keys and values from its last compaction up to a revision.
type Hash struct {
	Sum       uint32 `json:"sum"`
	Compacted int64  `json:"compacted"`
}

// Client calls members. Its certificate must come from the etcd authority.
type Client struct{ http *http.Client }

// NewClient returns a client that keeps its connections open between calls.
func NewClient(config *tls.Config) *Client { return NewClientThrough(config, nil) }

// Dial makes a connection in some other way than over the network.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// NewClientThrough is NewClient for members that are reached by dial, unless that is nil.
func NewClientThrough(config *tls.Config, dial Dial) *Client {
	return &Client{&http.Client{Transport: &http.Transport{
		DialContext: dial, TLSClientConfig: config, IdleConnTimeout: 30 * time.Second,
		TLSHandshakeTimeout: 5 * time.Second,
	}}}
}

// Close ends the connections that are kept between calls.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Status asks a member about itself. Without a quorum the answer takes half a second.
func (c *Client) Status(ctx context.Context, member Address) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, member, "/status")
}

// Hash asks for the sum of a member's data at a revision.
func (c *Client) Hash(ctx context.Context, member Address, revision int64) (Hash, error) {
	return call[Hash](ctx, c, http.MethodGet, member, "/hash?revision="+strconv.FormatInt(revision, 10))
}

// Drain has a member begin to give up leadership and its clients. It goes on voting.
func (c *Client) Drain(ctx context.Context, member Address) error {
	return c.post(ctx, member, "/drain")
}

// Resume has a drained member take clients again.
func (c *Client) Resume(ctx context.Context, member Address) error {
	return c.post(ctx, member, "/resume")
}

// Defragment has a member begin to leave traffic, shrink its database and come back.
func (c *Client) Defragment(ctx context.Context, member Address) error {
	return c.post(ctx, member, "/defragment")
}

// Disarm clears the alarm NOSPACE in the whole cluster.
func (c *Client) Disarm(ctx context.Context, member Address) error {
	return c.post(ctx, member, "/disarm")
}

// Hold has a member hold new calls until the leader changes. It returns when no write is in flight.
func (c *Client) Hold(ctx context.Context, member Address) error { return c.post(ctx, member, "/hold") }

func (c *Client) post(ctx context.Context, member Address, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, member, path)
	return err
}

// answerLimit is far more than any JSON answer of a member.
const answerLimit = 1 << 20

func call[T any](ctx context.Context, c *Client, method string, member Address, path string) (T, error) {
	var answer T
	response, err := c.Do(ctx, method, member.Control(), path, nil)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, answerLimit))
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

// Do calls HOST:PORT, and makes an error of any answer but 200.
func (c *Client) Do(ctx context.Context, method, address, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+address+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	// The status alone has to do if the rest cannot be read.
	why, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	text := fmt.Sprintf("%s answered %s: %s", address, response.Status, strings.TrimSpace(string(why)))
	return nil, RefusalError{Code: response.StatusCode, text: text}
}

// RefusalError is an answer other than 200.
type RefusalError struct {
	Code int
	text string
}

func (e RefusalError) Error() string { return e.text }
