package control

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RevisionBump is added to the revision of a cluster that is rebuilt. Otherwise clients that have
// seen later revisions would trust their caches until the cluster had caught up with those.
const RevisionBump = 1_000_000_000

// Seed says where a founder's data comes from.
type Seed string

const uploadPrefix = "restore-"

// UploadSeed has a founder wait for a snapshot.
func UploadSeed(token string) Seed { return Seed(uploadPrefix + token) }

// SurvivorSeed has a founder start from the data that it has, which it also keeps under this name.
func SurvivorSeed(now time.Time) Seed { return Seed("before-recovery-" + Stamp(now)) }

// IsUpload says whether the seed is an UploadSeed.
func (s Seed) IsUpload() bool { return strings.HasPrefix(string(s), uploadPrefix) }

// Stamp writes a time for use in the name of a file or an object. Stamps sort as their times do.
func Stamp(moment time.Time) string { return moment.UTC().Format(StampLayout) }

// StampLayout is that of a Stamp.
const StampLayout = "20060102-150405"

// The headers of a snapshot.
const (
	HeaderRevision = "Garboard-Revision"
	HeaderInSync   = "Garboard-In-Sync"
)

// Snapshot is a member's database followed by its SHA-256, as etcdctl saves it.
type Snapshot struct {
	io.ReadCloser
	Size int64
	// Revision is the least that it holds. InSync means that that is all that had been acknowledged.
	Revision int64
	InSync   bool
}

// Snapshot begins to read a member's data. It also works without a quorum.
func (c *Client) Snapshot(ctx context.Context, member Address) (Snapshot, error) {
	//nolint:bodyclose // The Snapshot does.
	response, err := c.Do(ctx, http.MethodGet, member.Control(), "/snapshot", nil)
	if err != nil {
		return Snapshot{}, err
	}
	revision, err := strconv.ParseInt(response.Header.Get(HeaderRevision), 10, 64)
	if err != nil {
		response.Body.Close()
		return Snapshot{}, fmt.Errorf("the snapshot has no revision: %w", err)
	}
	inSync := response.Header.Get(HeaderInSync) == "true"
	return Snapshot{ReadCloser: response.Body, Size: response.ContentLength, Revision: revision, InSync: inSync}, nil
}

// Seed sends a snapshot to a founder that waits for one, and returns when that has made its data from it.
func (c *Client) Seed(ctx context.Context, member Address, snapshot io.Reader, bump int64) error {
	response, err := c.Do(ctx, http.MethodPut, member.Control(),
		"/snapshot?bump="+strconv.FormatInt(bump, 10), snapshot)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
