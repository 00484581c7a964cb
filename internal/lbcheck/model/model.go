// Package model is what every format's reader says of a load balancer, and the one judgement of it.
package model

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// Unresolved is in the text of any value that the files do not settle.
const Unresolved = "\x00"

// Value is a setting. The zero value is one that is left out.
type Value string

// Known is true of one that is left out, too.
func (v Value) Known() bool { return !strings.Contains(string(v), Unresolved) }

// Is ignores letter case.
func (v Value) Is(words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(string(v), word) {
			return true
		}
	}
	return false
}

// Number is 0 for what is not a known number above zero.
func (v Value) Number() int {
	number, _ := strconv.Atoi(strings.TrimSpace(string(v)))
	return max(number, 0)
}

// Seconds is 0 for what is not a known time above zero.
func (v Value) Seconds() time.Duration {
	seconds, _ := strconv.ParseFloat(string(v), 64)
	if seconds > 0 && seconds < 1e6 {
		return time.Duration(seconds * float64(time.Second))
	}
	return 0
}

// Protocol is how a check asks.
type Protocol int

// The protocols.
const (
	UnknownProtocol Protocol = iota
	NoCheck
	// Connect is TCP, a TLS handshake or a ping.
	Connect
	HTTP
	HTTPS
)

// ProtocolOf reads the names that the clouds use.
func ProtocolOf(name Value) Protocol {
	switch {
	case !name.Known():
		return UnknownProtocol
	case name.Is("http"):
		return HTTP
	case name.Is("https", "http2"):
		return HTTPS
	}
	return Connect
}

// Probe is a health check, with the platform's defaults filled in.
type Probe struct {
	Protocol Protocol
	Path     Value
	// Port is left out where it is the backend's.
	Port Value
	// Interval and Failures are 0 where they are unresolved.
	Interval time.Duration
	Failures int
	// PassesErrors is true where a 500 counts as healthy, and left out only where a 200 does and a 500 does not.
	PassesErrors Value
	// Astray means that the port is a default of the platform's, where no API server listens.
	Astray bool
}

// Balancer is one set of backends with its check.
type Balancer struct {
	Platform, Name string
	// File and Offset are where the check's owner starts.
	File   *File
	Offset int
	// Hints are more names that may tell what is behind it.
	Hints      string
	Port       Value
	FrontPorts []Value
	Probe      Probe
	// Mended is the time to notice of a check that Fix writes whole.
	Mended time.Duration
	// Doubt says why nothing can be told of the check.
	Doubt string
	// Advice says how to settle a doubt that no variable can.
	Advice string
	// Root is the folder of the Terraform root module that creates it, if one does.
	Root string
	// Switches are the variables of which one must be set for it to exist.
	Switches []string
	// Fix returns the edits for a repair, or why there are none and the way out.
	Fix func(Repair) ([]Edit, error)
}

// CheckByHand is the Advice for a check that is written in a form that has no reader.
const CheckByHand = "Check by hand that it asks for /readyz over HTTPS, and notices a failure within 30 s."

// File is one that has been read, as UTF-8 with no byte order mark.
type File struct {
	Path string
	Text []byte
}

// Line is that of an offset, from 1.
func (f *File) Line(offset int) int { return 1 + bytes.Count(f.Text[:offset], []byte("\n")) }

// LineStart is the offset of the line that an offset is in.
func (f *File) LineStart(offset int) int { return bytes.LastIndexByte(f.Text[:offset], '\n') + 1 }

// LineEnd is the offset of that line's CR or LF.
func (f *File) LineEnd(offset int) int {
	if length := bytes.IndexAny(f.Text[offset:], "\r\n"); length >= 0 {
		return offset + length
	}
	return len(f.Text)
}

// Indent is the white space that begins that line.
func (f *File) Indent(offset int) string {
	line := f.Text[f.LineStart(offset):]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// Edit replaces some bytes. Its line ends are LF, whatever the file's are.
type Edit struct {
	File       *File
	Start, End int
	Text       string
}

// Insert adds text at an offset.
func (f *File) Insert(offset int, text string) Edit { return Edit{f, offset, offset, text} }
