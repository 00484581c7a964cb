// Package wire is the protocol between a tunnel server and an agent.
//
// The agent opens a TLS connection, sends a Greeting and gets a Welcome. The connection then becomes a
// session, which multiplexes streams. Each stream begins with a Request and its Reply. A call is one
// connection of an API server. It is carried by one stream at a time, and can move to another session.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// messageLimit leaves room for a service account token.
const messageLimit = 16 << 10

// Greeting is an agent's first message.
type Greeting struct {
	Token string `json:"token"`
}

// Welcome answers a Greeting.
type Welcome struct {
	Reply
	Notice
	// Server is the name of the server that has answered.
	Server string `json:"server"`
	// Relayed means that the connection passes through another server, and would end with that one.
	Relayed bool `json:"relayed,omitempty"`
}

// Notice is what a server tells its agents at each change, and once a Heartbeat.
type Notice struct {
	// Servers names all of the plane's. It is empty until the engine has told the server.
	Servers []string `json:"servers,omitempty"`
	// Leaving means that the server will soon stop relaying.
	Leaving bool `json:"leaving,omitempty"`
}

// Verb says what a stream is for.
type Verb string

// A server sends Dial, and an agent the others.
const (
	// Dial asks the agent to connect to an address. The stream then carries the call.
	Dial Verb = "dial"
	// Follow has the server send Notices, and the agent a byte each Heartbeat.
	Follow Verb = "follow"
	// Retire asks for no further Dial on the session. The reply comes after the last one has ended.
	Retire Verb = "retire"
	// Park takes a call off its stream. The server replies when it has stopped writing to that stream,
	// and again when it has read all that the agent wrote there.
	Park Verb = "park"
	// Resume continues a parked call on this stream.
	Resume Verb = "resume"
)

// Request begins a stream.
type Request struct {
	Verb Verb `json:"verb"`
	// Call identifies a call on one server.
	Call    uint64 `json:"call,omitempty,string"`
	Address string `json:"address,omitempty"`
}

// Reply answers a Request.
type Reply struct {
	Refusal Refusal `json:"refusal,omitempty"`
}

// Refusal is the other side's reason for saying no. Any other error means that it may not have been asked.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Err is nil unless the reply is a refusal.
func (r Reply) Err() error {
	if r.Refusal == "" {
		return nil
	}
	return r.Refusal
}

// Answer sends a Reply, which is a refusal unless problem is nil.
func Answer(w io.Writer, problem error) error {
	if problem == nil {
		return Send(w, Reply{})
	}
	return errors.Join(problem, Send(w, Reply{Refusal: Refusal(problem.Error())}))
}

// AwaitReply reads a Reply, and returns a refusal as an error.
func AwaitReply(r io.Reader) error {
	reply, err := Receive[Reply](r)
	if err != nil {
		return err
	}
	return reply.Err()
}

// Send writes a message as JSON, after its length.
func Send[Message any](w io.Writer, message Message) error {
	encoded, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...))
	}
	return err
}

// Receive reads one message, and not a byte more.
func Receive[Message any](r io.Reader) (Message, error) { return ReceiveUpTo[Message](r, messageLimit) }

// ReceiveUpTo is Receive for a message that may be large.
func ReceiveUpTo[Message any](r io.Reader, limit uint32) (message Message, _ error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return message, err
	}
	if length > limit {
		return message, fmt.Errorf("a message of %d bytes is over the limit of %d", length, limit)
	}
	encoded := make([]byte, length)
	_, err := io.ReadFull(r, encoded)
	if err == nil {
		err = json.Unmarshal(encoded, &message)
	}
	return message, err
}

// Consent is a Reply that refuses nothing, as it is sent.
func Consent() []byte {
	var encoded bytes.Buffer
	// Writing to a buffer does not fail.
	_ = Answer(&encoded, nil)
	return encoded.Bytes()
}
