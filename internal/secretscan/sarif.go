package secretscan

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/ui"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID          string    `json:"id"`
	Description sarifText `json:"shortDescription"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifInvocation struct {
	Successful bool `json:"executionSuccessful"`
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
		} `json:"region"`
	} `json:"physicalLocation"`
}

// WriteSARIF writes the report as SARIF 2.1.0.
func (r Report) WriteSARIF(w io.Writer, toolVersion string) error {
	run := sarifRun{Invocations: []sarifInvocation{{len(r.Errors) == 0}}, Results: []sarifResult{}}
	driver := sarifDriver{"paddock", toolVersion, []sarifRule{}}
	here, _ := os.Getwd()
	for _, finding := range r.Findings {
		rule := sarifRule{finding.Kind, sarifText{"A secret of kind " + finding.Kind + " is stored in plain text."}}
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = uriOf(finding.File, here), finding.Line
		run.Results = append(run.Results, sarifResult{
			RuleID: finding.Kind, Level: "error", Message: sarifText{rule.Description.Text + " Its id is " + finding.ID + "."},
			Locations: []sarifLocation{location}, Fingerprints: map[string]string{"secret/v1": finding.ID},
		})
	}
	run.Tool.Driver = driver
	return ui.JSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// uriOf returns a relative URI for a file under the directory here, because that is how services such as GitHub match a
// finding to a file in the repository.
func uriOf(path, here string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(here, path)
	}
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return (&url.URL{Path: relative}).String()
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}
