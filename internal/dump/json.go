package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// splitJSON streams values that follow one another, and holds no more than one item of a list at a time.
func splitJSON(r io.Reader, into sink) error {
	var since int
	s := jsonSplitter{into: into, since: &since, in: jsontext.NewDecoder(readerFunc(func(buffer []byte) (int, error) {
		if since > maxObject {
			return 0, fmt.Errorf("it has a value of more than %d MiB", maxObject>>20)
		}
		count, err := r.Read(buffer[:min(len(buffer), 1<<20)])
		since += count
		return count, err
	}), lenient...)}
	for {
		var err error
		switch s.in.PeekKind() {
		case '{':
			err = s.object(into.begin())
		case '[':
			// Old support bundles have bare arrays.
			d := into.begin()
			err = s.items(d)
			d.broken = err != nil
		default:
			_, err = s.in.ReadToken()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = errors.New("it has JSON that is neither an object nor a list")
			}
		}
		if err != nil {
			return err
		}
	}
}

type jsonSplitter struct {
	in   *jsontext.Decoder
	into sink
	// since counts the bytes read for the value at hand.
	since *int
}

func (s jsonSplitter) value() (jsontext.Value, error) {
	*s.since = 0
	return s.in.ReadValue()
}

// object puts all but the items together again, in case that it is not a list.
func (s jsonSplitter) object(d *document) error {
	d.broken = true
	if _, err := s.in.ReadToken(); err != nil {
		return err
	}
	whole := []byte{'{'}
	for s.in.PeekKind() != '}' {
		name, err := s.value()
		if err != nil {
			return err
		}
		key := string(bytes.Trim(name, `"`))
		if kind := s.in.PeekKind(); strings.EqualFold(key, "items") && (kind == '[' || kind == 'n') {
			d.old = key == "Items"
			if err := s.items(d); err != nil {
				return err
			}
			continue
		}
		value, err := s.value()
		if err != nil {
			return err
		}
		switch key {
		case "kind":
			d.Kind = string(bytes.Trim(value, `"`))
		case "apiVersion":
			d.APIVersion = string(bytes.Trim(value, `"`))
		}
		if len(whole) < maxObject {
			whole = fmt.Appendf(whole, `"%s":%s,`, key, value)
		}
	}
	if _, err := s.in.ReadToken(); err != nil {
		return err
	}
	d.broken = false
	if !d.isList {
		s.into.add(d, &item{text: append(bytes.TrimSuffix(whole, []byte(",")), '}')})
	}
	return nil
}

func (s jsonSplitter) items(d *document) error {
	d.isList = true
	if first, err := s.in.ReadToken(); err != nil || first.Kind() == 'n' {
		return err
	}
	for s.in.PeekKind() != ']' {
		value, err := s.value()
		if err != nil {
			return err
		}
		s.into.add(d, &item{text: bytes.Clone(value)})
	}
	_, err := s.in.ReadToken()
	return err
}
