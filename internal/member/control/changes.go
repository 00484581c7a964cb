package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// changesLimit bounds an answer. A member stops adding revisions long before it.
const changesLimit = 64 << 20

// Changes are the writes that follow a revision.
type Changes struct {
	Records Records
	// Revision is the last that they hold. Current means that no later one had been acknowledged when they were asked
	// for.
	Revision int64
	Current  bool
}

// ErrChangesGone is the error of a revision whose successors a member does not have any more, or never had.
var ErrChangesGone = errors.New("etcd no longer has the writes that follow")

// Records are entries of etcd's database as they are stored: revisions in their order, and the leases that those name.
// Each is a key and a value, both after their length.
type Records []byte

// Append adds a record.
func (r Records) Append(key, value []byte) Records {
	return protowire.AppendBytes(protowire.AppendBytes(r, key), value)
}

// Each visits the records until visit fails.
func (r Records) Each(visit func(key, value []byte) error) error {
	for len(r) > 0 {
		key, keySize := protowire.ConsumeBytes(r)
		value, valueSize := protowire.ConsumeBytes(r[max(keySize, 0):])
		if keySize < 0 || valueSize < 0 {
			return errors.New("a record is cut short")
		}
		if err := visit(key, value); err != nil {
			return err
		}
		r = r[keySize+valueSize:]
	}
	return nil
}

// Changes reads whole revisions, up to about 4 MiB of them, from a member that is in sync.
func (c *Client) Changes(ctx context.Context, member Address, after int64) (Changes, error) {
	response, err := c.Do(ctx, http.MethodGet, member.Control(), "/changes?after="+strconv.FormatInt(after, 10), nil)
	if refusal, refused := errors.AsType[RefusalError](err); refused && refusal.Code == http.StatusGone {
		return Changes{}, ErrChangesGone
	} else if err != nil {
		return Changes{}, err
	}
	defer response.Body.Close()
	changes := Changes{Current: response.Header.Get(HeaderInSync) == "true"}
	changes.Revision, err = strconv.ParseInt(response.Header.Get(HeaderRevision), 10, 64)
	if err != nil || response.ContentLength < 0 || response.ContentLength > changesLimit {
		return Changes{}, fmt.Errorf("the changes have no revision, or are over %d MiB", changesLimit>>20)
	}
	changes.Records = make(Records, response.ContentLength)
	_, err = io.ReadFull(response.Body, changes.Records)
	return changes, err
}
