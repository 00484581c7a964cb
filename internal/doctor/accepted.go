package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/plaintext"
)

// Accepted are the findings that a user has decided to live with.
type Accepted []*regexp.Regexp

// ParseAccepted reads a finding's ID from each line, with * for any text and # for a comment.
func ParseAccepted(content []byte) (accepted Accepted, _ error) {
	text, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for number, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		check, subject, found := strings.Cut(strings.TrimSpace(line), ":")
		subject = strings.TrimSpace(subject)
		if !found || subject == "" {
			shown := plaintext.Clip(line, 100)
			return nil, fmt.Errorf("line %d: want CHECK:SUBJECT, as in a finding's id, not %q", number+1, shown)
		}
		if err := (Patterns{strings.ToLower(check)}).Validate(); err != nil {
			return nil, fmt.Errorf("line %d: %w", number+1, err)
		}
		expression := strings.ReplaceAll(regexp.QuoteMeta(check+":"+subject), `\*`, ".*")
		pattern, err := regexp.Compile("(?i)^" + expression + "$")
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number+1, err)
		}
		accepted = append(accepted, pattern)
	}
	return accepted, nil
}

func (a Accepted) accepts(f *Finding) bool {
	return slices.ContainsFunc(a, func(pattern *regexp.Regexp) bool { return pattern.MatchString(f.ID) })
}
