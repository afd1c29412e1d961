package sandbox_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"paddock/profiles"
	"paddock/sandbox"
)

// A plan says what a command would find at each path. Making one starts nothing.
func ExampleNewPlan() {
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	project := filepath.Join(home, "site")
	_ = os.MkdirAll(project+"/src", 0o700)
	_ = os.WriteFile(project+"/.env", []byte("TOKEN=secret"), 0o600)

	policy, err := profiles.Resolve(profiles.Request{Command: []string{"make"}, Dir: project, Environ: []string{"HOME=" + home}})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := sandbox.NewPlan(policy, sandbox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"Makefile", "src/main.c", ".env", "../.ssh/id_rsa"} {
		fmt.Println(name, plan.At(filepath.Join(policy.Project, name)).Kind)
	}
	// Output:
	// Makefile rw
	// src/main.c ro
	// .env hidden
	// ../.ssh/id_rsa scratch
}
