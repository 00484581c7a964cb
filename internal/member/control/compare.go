package control

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Hasher returns the hash of one member's data at a revision.
type Hasher func(ctx context.Context, revision int64) (Hash, error)

// Verdict is the result of comparing members' data at one revision.
type Verdict struct {
	Revision int64
	// Agreed are the members that hold the same data, if they are the majority of those compared.
	Agreed []string
	// Differing are the others. If there is no majority, it has every member.
	Differing []string
}

// Outvoted returns the members that differ from a majority.
func (v Verdict) Outvoted() []string {
	if len(v.Agreed) == 0 {
		return nil
	}
	return v.Differing
}

// Compare hashes the data of each named member at a revision. It fails if a member does not answer
// or if the members are not compacted alike, and it may then be repeated.
func Compare(ctx context.Context, members map[string]Hasher, revision int64) (Verdict, error) {
	names := slices.Sorted(maps.Keys(members))
	hashes, failures := make([]Hash, len(names)), make([]error, len(names))
	var asked sync.WaitGroup
	for at, name := range names {
		asked.Go(func() { hashes[at], failures[at] = members[name](ctx, revision) })
	}
	asked.Wait()

	votes := map[Hash]int{}
	for at, hash := range hashes {
		if failures[at] != nil {
			return Verdict{}, fmt.Errorf("%s: %w", names[at], failures[at])
		}
		if hash.Compacted != hashes[0].Compacted {
			return Verdict{}, fmt.Errorf("%s is compacted at revision %d, and %s at %d",
				names[0], hashes[0].Compacted, names[at], hash.Compacted)
		}
		votes[hash]++
	}
	verdict := Verdict{Revision: revision}
	for at, hash := range hashes {
		if 2*votes[hash] > len(names) {
			verdict.Agreed = append(verdict.Agreed, names[at])
		} else {
			verdict.Differing = append(verdict.Differing, names[at])
		}
	}
	return verdict, nil
}
