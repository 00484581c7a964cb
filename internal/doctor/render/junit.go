package render

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/garboard/garboard/internal/doctor"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Out      string      `xml:"system-out"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Out     string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit has a case for each finding, which fails at or above a severity, and one for each check that found nothing.
func JUnit(out io.Writer, r *doctor.Report, failOn doctor.Severity) error {
	suite := junitSuite{Name: "garboard doctor", Out: strings.Join(opening(r.Source), "\n")}
	for _, check := range r.Checks {
		before := len(suite.Cases)
		for _, f := range r.Findings {
			if f.Check != check {
				continue
			}
			found := junitCase{Name: check + " " + f.Where(), Class: check}
			if f.Severity.AtLeast(failOn) {
				suite.Failures++
				found.Failure = &junitNote{f.Summary, string(f.Severity), details(f)}
			} else {
				found.Out = details(f)
			}
			suite.Cases = append(suite.Cases, found)
		}
		for _, skipped := range r.Skipped {
			if skipped.Check == check {
				suite.Skipped++
				note := &junitNote{Message: skipped.Why}
				suite.Cases = append(suite.Cases, junitCase{Name: check, Class: check, Skipped: note})
			}
		}
		if len(suite.Cases) == before {
			suite.Cases = append(suite.Cases, junitCase{Name: check, Class: check})
		}
	}
	suite.Tests = len(suite.Cases)
	encoded, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(encoded)+"\n")
	}
	return err
}
