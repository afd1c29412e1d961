package remote_test

import (
	_ "embed"
	"strings"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

//go:embed testdata/conformance_client.cjs
var conformanceClient string

// The suite plays the server, and judges the TypeScript client and paddock together. It listens on every address, so it
// gets a network of its own.
//
// These scenarios are left out. sse-retry fails on a machine that is 500 ms late. auth/2025-03-26-oauth-metadata-backcompat
// serves metadata for another issuer than was asked for, which RFC 8414 has a client refuse. Those of extensions need
// logins with no user, which paddock does not offer.
func TestRegistryOfficialConformanceSuite(t *testing.T) {
	testbed.Need(t, "micromamba")
	node := testbed.Installed(t, `micromamba create -y -q -p "$PWD/env" -c conda-forge nodejs=22`) + "/env/bin/node"
	packages := mcptest.Install(t, "@modelcontextprotocol/conformance@0.1.16 @modelcontextprotocol/sdk@1.32.3")
	if !netlab.Enter(t) {
		return
	}
	const scenarios = `initialize tools_call elicitation-sep1034-client-defaults
		auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 auth/basic-cimd auth/pre-registration
		auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined auth/scope-step-up
		auth/scope-retry-limit auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
		auth/2025-03-26-oauth-endpoint-fallback
		auth/resource-mismatch auth/offline-access-scope auth/offline-access-not-supported`
	for scenario := range strings.FieldsSeq(scenarios) {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			client := strings.Join([]string{node, bed.Write("~/client.cjs", conformanceClient), packages, testbed.Binary, bed.Write("~/policy.yaml", rules)}, " ")
			suite := bed.Command(node, packages+"/node_modules/.bin/conformance", "client", "--scenario", scenario, "--command", client, "--timeout", "180000")
			bed.Run(suite).OK().Says("OVERALL: PASSED")
		})
	}
}
