package gateway

import "encoding/binary"

// These are from RFC 8446, section 5.1. TLS 1.2 has the same.
const (
	recordHeaderSize = 5
	changeCipherSpec = 20
	applicationData  = 23
)

// records follows where the TLS records of one direction begin and end.
type records struct {
	// header has the first headerSize bytes of the latest record, and remaining counts the rest of its body.
	header                [recordHeaderSize]byte
	headerSize, remaining int
	// encrypted counts the records of application data. In TLS 1.3, the end of the handshake looks like those.
	encrypted int
	// foreign means that the sender does not speak TLS.
	foreign bool
}

func (r *records) follow(data []byte) {
	for len(data) > 0 && !r.foreign {
		if r.remaining > 0 {
			skipped := min(r.remaining, len(data))
			r.remaining, data = r.remaining-skipped, data[skipped:]
			continue
		}
		if r.headerSize == recordHeaderSize {
			r.headerSize = 0
		}
		copied := copy(r.header[r.headerSize:], data)
		r.headerSize, data = r.headerSize+copied, data[copied:]
		r.foreign = r.header[0] < changeCipherSpec || r.header[0] > applicationData
		if r.headerSize < recordHeaderSize {
			continue
		}
		if r.remaining = r.latestSize(); r.header[0] == applicationData {
			r.encrypted++
		}
	}
}

func (r *records) latestSize() int { return int(binary.BigEndian.Uint16(r.header[3:])) }

// endWithData says whether the last byte completed a record of application data.
func (r *records) endWithData() bool {
	return r.headerSize == recordHeaderSize && r.remaining == 0 && r.header[0] == applicationData
}
