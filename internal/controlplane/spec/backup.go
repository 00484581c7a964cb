package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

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
	bucket, toS3 := strings.CutPrefix(b.To, S3Scheme)
	endpoint, err := url.Parse(b.S3.Endpoint)
	switch {
	case b.Keep < 0 || b.Schedule != "" && b.Keep == 0:
		return errors.New("spec.backup.keep must say how many backups are kept, 1 or more")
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
