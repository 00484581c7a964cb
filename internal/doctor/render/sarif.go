package render

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/garboard/garboard/internal/doctor"
)

// SARIFLog is the part of SARIF 2.1.0 that a report needs.
type SARIFLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	} `json:"physicalLocation,omitzero"`
	Logical []sarifName `json:"logicalLocations,omitempty"`
}

type sarifName struct {
	Name string `json:"fullyQualifiedName"`
	Kind string `json:"kind"`
}

var sarifLevels = map[doctor.Severity]string{doctor.Critical: "error", doctor.Warning: "warning", doctor.Info: "note"}

// SARIF returns the document to encode.
func SARIF(r *doctor.Report, version string) SARIFLog {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: true}}}
	run.Tool.Driver.Name, run.Tool.Driver.Version = "garboard", version
	for _, check := range slices.Concat(doctor.Checks, doctor.FileChecks) {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{check.Name, sarifText{check.About}})
	}
	notes := &run.Invocations[0].Notifications
	for _, problem := range r.Source.Problems {
		*notes = append(*notes, sarifNotification{"warning", sarifText{"Not read: " + problem}})
	}
	for _, skipped := range r.Skipped {
		*notes = append(*notes, sarifNotification{"note", sarifText{"Skipped " + skipped.Check + ": " + skipped.Why}})
	}
	for _, f := range r.Findings {
		var at sarifLocation
		at.Physical.Artifact.URI = (&url.URL{Path: filepath.ToSlash(cmp.Or(f.File, f.Origin))}).String()
		at.Physical.Region.StartLine = f.Line
		if f.Subject != nil {
			at.Logical = []sarifName{{f.Subject.String(), "resource"}}
		}
		fingerprint := f.ID
		if f.Subject == nil {
			fingerprint += " " + f.Summary
		}
		run.Results = append(run.Results, sarifResult{
			RuleID:       f.Check,
			Level:        sarifLevels[f.Severity],
			Message:      sarifText{details(f)},
			Locations:    []sarifLocation{at},
			Fingerprints: map[string]string{"garboard/v1": fingerprint},
		})
	}
	return SARIFLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}
