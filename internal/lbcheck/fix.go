package lbcheck

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// plan returns the edits that fix a balancer, or why it is declined.
func (s *Scan) plan(b model.Balancer, all []model.Balancer, shared bool) ([]model.Edit, string) {
	edits, err := b.Fix(b.Repair())
	if err != nil {
		return nil, err.Error()
	}
	switch path, sign := s.closedBy(b, all); {
	case path != "" && b.Repair().Request && !s.ReadyzOpen:
		return nil, fmt.Sprintf("%s %s, so /readyz answers 401 and the fix would mark every server down. "+
			"Open that path to anonymous requests in an AuthenticationConfiguration first, "+
			"and then add --readyz-is-open", path, sign)
	case shared:
		return nil, "the same lines also make the check of another service; give the API's its own"
	case slices.ContainsFunc(edits, func(edit model.Edit) bool { return !s.named(edit.File) }):
		return nil, "the change is in a file outside the paths given, which others may use too; " +
			"name a folder that holds it and all its users"
	case s.leftOut && strings.HasPrefix(b.Name, "module."):
		return nil, "what is excluded may call the same module; run this without --exclude"
	case b.File.Path == "-":
		return nil, "standard input cannot be rewritten; name the file"
	}
	return edits, ""
}

// Change is the new content of one file.
type Change struct {
	Path          string
	before, after string
	// was and raw are as on disk.
	was, raw []byte
}

// Diff is in the unified format.
func (c Change) Diff() string {
	return udiff.Unified(filepath.ToSlash(c.Path), filepath.ToSlash(c.Path), c.before, c.after)
}

// try judges the files as they would be after some edits.
func (s *Scan) try(edits map[*model.File][]model.Edit) (changes []Change, after *Scan) {
	after = &Scan{
		Options: s.Options,
		paths:   s.paths,
		closed:  s.closed,
		files:   files{leftOut: s.leftOut, read: maps.Clone(s.read), raw: maps.Clone(s.raw)},
	}
	for file, some := range edits {
		text, was := apply(file, some), s.raw[file.Path]
		after.read[file.Path] = &model.File{Path: file.Path, Text: []byte(text)}
		change := Change{Path: file.Path, before: string(file.Text), after: text, was: was, raw: encodeLike(was, text)}
		changes = append(changes, change)
	}
	after.judge(after.balancers())
	return changes, after
}

// passes says whether a balancer in the file of an earlier result passes, and none of its name there fails.
func (s *Scan) passes(earlier Result) bool {
	passed := false
	for _, r := range s.Results {
		switch {
		case r.File.Path != earlier.File.Path:
		case r.Verdict == model.OK:
			passed = true
		case r.Name == earlier.Name:
			return false
		}
	}
	return passed
}

// Fix works out the changes for the results that are chosen, and judges the files as they would then be.
// It writes nothing. It declines all of a file's edits unless each balancer that they touch then passes.
func (s *Scan) Fix(chosen func(Result) bool) (changes []Change, after *Scan) {
	doubtful := map[string]bool{}
	for {
		edits := map[*model.File][]model.Edit{}
		var mended []Result
		for _, r := range s.Results {
			if len(r.edits) > 0 && !r.Ignored && chosen(r) && !doubtful[r.File.Path] {
				mended = append(mended, r)
				for _, edit := range r.edits {
					edits[edit.File] = append(edits[edit.File], edit)
				}
			}
		}
		if len(mended)+len(doubtful) == 0 {
			return nil, s
		}
		changes, after = s.try(edits)
		before := len(doubtful)
		for _, r := range mended {
			if !after.passes(r) {
				doubtful[r.File.Path] = true
			}
		}
		if len(doubtful) > before {
			continue
		}
		for _, results := range [][]Result{s.Results, after.Results} {
			for at, r := range results {
				if doubtful[r.File.Path] && len(r.edits) > 0 {
					results[at].Declined = "the file did not pass when its edits were tried; change it by hand"
				}
			}
		}
		after.problems = s.problems
		slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
		return changes, after
	}
}

// apply keeps the file's line ends. An edit that repeats or overlaps an earlier one is dropped.
func apply(file *model.File, edits []model.Edit) string {
	slices.SortStableFunc(edits, func(a, b model.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out strings.Builder
	done := 0
	for at, edit := range edits {
		if edit.Start < done || slices.Contains(edits[:at], edit) {
			continue
		}
		if bytes.Contains(file.Text, []byte("\r\n")) {
			edit.Text = strings.ReplaceAll(edit.Text, "\n", "\r\n")
		}
		out.Write(file.Text[done:edit.Start])
		out.WriteString(edit.Text)
		done = edit.End
	}
	return out.String() + string(file.Text[done:])
}

// encodeLike keeps the byte order mark, and the encoding that it stands for.
func encodeLike(original []byte, text string) []byte {
	marks := map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian}
	for mark, order := range marks {
		if bytes.HasPrefix(original, []byte(mark)) {
			// What was decoded can be encoded.
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
			return encoded
		}
	}
	if bytes.HasPrefix(original, []byte("\ufeff")) {
		text = "\ufeff" + text
	}
	return []byte(text)
}

// Write replaces the file at once, with its permissions, unless it has changed since it was read.
func (c Change) Write() error {
	path, err := filepath.EvalSymlinks(c.Path)
	if err != nil {
		return err
	}
	if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, c.was) {
		return errors.Join(err, errors.New(c.Path+" has changed meanwhile"))
	}
	beside := renameio.WithTempDir(filepath.Dir(path))
	return renameio.WriteFile(path, c.raw, 0o600, beside, renameio.WithExistingPermissions())
}
