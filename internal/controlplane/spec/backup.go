package spec

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/robfig/cron/v3"

	"github.com/garboard/garboard/api/v1alpha1"
)

// S3Scheme begins the location of a backup in S3-compatible storage.
const S3Scheme = "s3://"

// ParseSchedule reads spec.backup.schedule. An empty one is an error.
func ParseSchedule(text string) (cron.Schedule, error) {
	// The parser panics on a time zone with nothing after it.
	if strings.Contains(text, "TZ=") && !strings.Contains(text, " ") {
		return nil, errors.New("it has only a time zone")
	}
	schedule, err := cron.ParseStandard(text)
	if err == nil && schedule.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	return schedule, err
}

func validateBackup(b v1alpha1.Backup) error {
	if _, err := ParseSchedule(b.Schedule); err != nil && b.Schedule != "" {
		return fmt.Errorf("spec.backup.schedule: %q is not a schedule such as \"0 3 * * *\" or \"@every 6h\": %w",
			b.Schedule, err)
	}
	if _, err := ParseRecipients(b.Recipients.List()); err != nil {
		return fmt.Errorf("spec.backup.recipients: %w", err)
	}
	bucket, toS3 := strings.CutPrefix(b.To, S3Scheme)
	endpoint, err := url.Parse(b.S3.Endpoint)
	switch {
	case b.Keep < 0 || b.Schedule != "" && b.Keep == 0:
		return errors.New("spec.backup.keep must say how many backups are kept, 1 or more")
	case b.Continuous && b.Schedule == "":
		return errors.New("spec.backup.continuous needs a schedule, for the snapshots that the writes follow")
	case toS3 && (bucket == "" || bucket[0] == '/') || !toS3 && b.To != "" && !filepath.IsAbs(b.To):
		return fmt.Errorf("spec.backup.to: %q is neither s3://BUCKET/PREFIX nor an absolute folder", b.To)
	case !toS3 && b.S3 != v1alpha1.S3{}:
		return errors.New("spec.backup.s3 needs spec.backup.to in the form s3://BUCKET/PREFIX")
	case b.S3.Endpoint != "" && (err != nil || !isHTTP(endpoint)):
		return errors.New("spec.backup.s3.endpoint is not a URL such as https://s3.example.com")
	case b.S3.CredentialsFile != "" && !filepath.IsAbs(b.S3.CredentialsFile):
		return errors.New("spec.backup.s3.credentialsFile must be an absolute path")
	}
	return nil
}

func isHTTP(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

// ParseRecipients reads public keys of age. Its error quotes none, since a private one is an easy mistake.
func ParseRecipients(texts []string) (recipients []age.Recipient, _ error) {
	for at, text := range texts {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(text)))
		if err != nil {
			return nil,
				fmt.Errorf("recipient %d is not a public key such as age1...; `age-keygen -y FILE` prints one", at+1)
		}
		recipients = append(recipients, parsed...)
	}
	if len(recipients) > 1 {
		if _, err := age.Encrypt(io.Discard, recipients...); err != nil {
			return nil, err
		}
	}
	return recipients, nil
}

// Point is a moment in a plane's history. The zero Point is the latest.
type Point struct {
	Time     time.Time
	Revision int64
}

// ParsePoint reads a revision, or a time. A time with no zone is in that of now, and one with no date is on its day.
func ParsePoint(text string, now time.Time) (Point, error) {
	if revision, err := strconv.ParseInt(text, 10, 64); text == "" || err == nil && revision > 0 {
		return Point{Revision: revision}, nil
	}
	dated := strings.Replace(text, " ", "T", 1)
	if !strings.Contains(dated, "T") {
		dated = now.Format("2006-01-02T") + dated
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.ParseInLocation(layout, dated, now.Location()); err == nil {
			return Point{Time: moment}, nil
		}
	}
	return Point{}, fmt.Errorf("%q is neither a revision nor a time such as 14:02:30 or 2026-12-25T14:02:30Z", text)
}

func validateRestoreFrom(from *v1alpha1.RestoreFrom) error {
	if from == nil {
		return nil
	}
	_, notATime := time.Parse(time.RFC3339, from.At)
	point, err := ParsePoint(from.At, time.Time{})
	switch {
	case from.Location == "":
		return errors.New("spec.restoreFrom.location must name a backup, or a folder of them")
	case err != nil || !point.Time.IsZero() && notATime != nil:
		return fmt.Errorf("spec.restoreFrom.at: %q is neither a revision nor a time such as 2026-12-25T14:02:30Z",
			from.At)
	}
	return nil
}
