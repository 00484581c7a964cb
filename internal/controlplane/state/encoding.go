package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// FormatVersion covers the state, the keys and the members' data. Raise it for any change that an
// older release would misread. That includes a new field, since unknown fields are refused.
const FormatVersion = 2

// NewerFormatError is the error of a state that a later release wrote.
type NewerFormatError struct{ Version int }

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("from a newer Garboard: it has format %d, and this one reads up to %d", e.Version, FormatVersion)
}

// stored is a Plane as it is written. Each spec has a digest in place of the content of each of its
// files, and Files has each content once.
type stored struct {
	Plane
	Files map[string]string `json:"files,omitempty"`
}

// Encode returns the state in the current format, without the revisions that nothing uses.
func (p *Plane) Encode() ([]byte, error) {
	out := stored{Plane: *p, Files: map[string]string{}}
	out.Revisions = map[string]v1alpha1.ControlPlaneSpec{}
	for revision, s := range p.Revisions {
		if p.uses(revision) {
			out.Revisions[revision] = s
		}
	}
	out.mapFiles(func(content string) string {
		sum := sha256.Sum256([]byte(content))
		digest := "sha256:" + hex.EncodeToString(sum[:])
		out.Files[digest] = content
		return digest
	})
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if p.Local != nil {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(out)
	return encoded.Bytes(), err
}

func (p *Plane) uses(revision string) bool {
	for _, rollout := range p.Rollouts {
		if rollout.Proven == revision || rollout.Previous == revision {
			return true
		}
	}
	return slices.ContainsFunc(p.Instances, func(i Instance) bool { return i.Revision == revision })
}

// mapFiles replaces the content of every file of every spec. It changes nothing that s shares with
// the Plane that it was copied from, except the map of revisions.
func (s *stored) mapFiles(replace func(string) string) {
	mapped := func(in v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
		for _, part := range plan.KubernetesParts {
			settings := component.Settings(&in, part)
			settings.Files = slices.Clone(settings.Files)
			for at := range settings.Files {
				settings.Files[at].Content = replace(settings.Files[at].Content)
			}
		}
		return in
	}
	s.Spec = mapped(s.Spec)
	for revision, revisionSpec := range s.Revisions {
		s.Revisions[revision] = mapped(revisionSpec)
	}
	if s.Restore != nil {
		s.Restore = new(*s.Restore)
		s.Restore.Spec = mapped(s.Restore.Spec)
	}
	if s.Local != nil {
		s.Local = new(*s.Local)
		s.Local.Document.Spec = mapped(s.Local.Document.Spec)
	}
}

// FormatOf returns the format of an encoded state, or zero if it names none.
func FormatOf(encoded []byte) int {
	var header struct{ FormatVersion int }
	// Decode reports what is wrong with it.
	_ = json.Unmarshal(encoded, &header)
	return header.FormatVersion
}

// Decode reads a state of any released format. It checks only the structure: a spec that this release
// would refuse as new is still read. An error completes the sentence "the state is ...".
func Decode(encoded []byte) (*Plane, error) {
	var plane *Plane
	var err error
	switch version := FormatOf(encoded); {
	case version > FormatVersion:
		return nil, NewerFormatError{Version: version}
	case version == 1:
		plane, err = decodeFormat1(encoded)
	default:
		plane, err = decodeCurrent(encoded)
	}
	if err == nil {
		err = plane.check()
	}
	if err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	return plane, nil
}

// decodeStrictly refuses unknown fields, because writing the state back would drop them.
func decodeStrictly[T any](encoded []byte) (T, error) {
	var decoded T
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&decoded); err != nil {
		return decoded, err
	}
	if decoder.More() {
		return decoded, errors.New("there is text after its end")
	}
	return decoded, nil
}

func decodeCurrent(encoded []byte) (*Plane, error) {
	in, err := decodeStrictly[stored](encoded)
	if err != nil {
		return nil, err
	}
	in.mapFiles(func(digest string) string {
		content, found := in.Files[digest]
		if !found {
			err = fmt.Errorf("the file %s is missing", digest)
		}
		return content
	})
	return &in.Plane, err
}

func (p *Plane) check() error {
	hasVoter := slices.ContainsFunc(p.Instances, func(i Instance) bool { return i.Role == plan.Voter })
	switch {
	case p.FormatVersion != FormatVersion:
		return errors.New("it has no formatVersion")
	case p.Created == nil || p.Revisions == nil || p.Rollouts == nil || p.Spec.Version == "":
		return errors.New("its spec, counters or revisions are missing")
	case p.Keyring.Active() == 0:
		return errors.New("it has no active keys")
	case (p.Local == nil) == (p.Hosted == nil):
		return errors.New("it is neither local nor hosted")
	case p.ClusterID != "" && !hasVoter:
		return errors.New("it has a cluster ID and no voter")
	case p.Restore != nil && p.Restore.Member != "" && p.Find(p.Restore.Member) == nil:
		return errors.New("the member of its restore is missing")
	}
	for _, i := range p.Instances {
		if err := p.checkInstance(i); err != nil {
			return err
		}
	}
	if p.Local != nil {
		return p.checkLocal()
	}
	return nil
}

func (p *Plane) checkInstance(i Instance) error {
	_, hasSpec := p.Revisions[i.Revision]
	switch {
	case spec.ValidateName(i.Name) != nil || p.Local != nil && i.Port == 0:
		return fmt.Errorf("the instance %q has a bad name or port", i.Name)
	case i.MemberID != 0 && p.ClusterID == "":
		return errors.New("it has members and no cluster ID")
	case i.Part == plan.Etcd || i.Part == plan.Gateway:
		return nil
	case !hasSpec || !slices.Contains(plan.KubernetesParts, i.Part):
		return fmt.Errorf("%s has an unknown part or revision", i.Name)
	}
	return nil
}

func (p *Plane) checkLocal() error {
	if _, err := netip.ParseAddrPort(p.Spec.Endpoint.Listen); err != nil || p.Local.Ports.First == 0 {
		return errors.New("its endpoint or ports are missing")
	}
	if len(p.Of(plan.Gateway)) != 2 || p.Local.Binaries == nil {
		return errors.New("its gateways or binaries are missing")
	}
	return nil
}
