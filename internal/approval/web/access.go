package web

import (
	"net/http"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// checkAccess lets only the user's own page, or their own script, reach the API. The page's static files hold no data
// and are public.
//
// The token comes in a header, never in a cookie: a browser sends a cookie to every port of a host, and so to any
// sandboxed dev server that is published there.
func checkAccess(settings settings, token tokenFile, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "strict-origin") // no-referrer would make some browsers send Origin: null
		header.Set("X-Content-Type-Options", "nosniff")
		origin := r.Header.Get("Origin")
		offered, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case !settings.allowsHost(r.Host):
			reply(w, http.StatusForbidden, problem{"unknown host name; if it is yours, set PADDOCK_APPROVE_URL"})
		case origin != "" && !settings.allowsOrigin(origin, r.Host):
			reply(w, http.StatusForbidden, problem{"requests from other sites are refused"})
		case isPublic(r) || token.matches(offered):
			next.ServeHTTP(w, r)
		default:
			header.Set("WWW-Authenticate", "Bearer")
			reply(w, http.StatusUnauthorized, problem{"not signed in; run `paddock mcp ui` for the URL"})
		}
	})
}

func isPublic(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && strings.LastIndex(r.URL.Path, "/") == 0
}
