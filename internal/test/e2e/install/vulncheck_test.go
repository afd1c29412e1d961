package install

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"paddock/internal/test/testbed"
)

func TestVulncheckFailsWhenItHasNoDatabase(t *testing.T) {
	testbed.Need(t, "curl")
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	content, err := os.ReadFile(repository + "/scripts/vulncheck")
	check(t, err)
	bed := testbed.New(t)
	bed.Setenv("GOVULNDB", refusing.URL)
	bed.Run(bed.Command(bed.Write("scripts/vulncheck", string(content)))).Exits(2).Says("NOT CHECKED", refusing.URL, "404")
}
