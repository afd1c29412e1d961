package netproxy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/netproxy"
)

// ownNamespace makes this process play the sandbox. A real caller gets each socket from a process inside one.
type ownNamespace struct{}

func (ownNamespace) Socket(domain, kind int) (int, error) {
	return unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
}

func (ownNamespace) PID() int { return os.Getpid() }

// This example allows one host, and has a client ask the proxy for another.
func Example() {
	rule, err := netproxy.ParseRule("api.example.com", netproxy.User)
	if err != nil {
		log.Fatal(err)
	}
	config := netproxy.Config{
		Filtered:  true,
		Allow:     []netproxy.Rule{rule},
		OnRefusal: func(refusal netproxy.Refusal) { fmt.Println(refusal) },
	}
	server, err := netproxy.Serve(config, ownNamespace{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	// A sandboxed command finds the proxy in its environment.
	var proxy *url.URL
	for _, variable := range config.Env() {
		if value, found := strings.CutPrefix(variable, "HTTP_PROXY="); found {
			proxy, _ = url.Parse(value)
		}
	}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
	response, err := client.Get("http://tracker.example.net/")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	fmt.Println(response.StatusCode)
	// Output:
	// blocked tracker.example.net:80: not an allowed host; allow it with --domain tracker.example.net
	// 403
}

func ExampleParseRule() {
	for _, text := range []string{"API.Example.com.", "git@example.com:team/app.git", "*.co.uk"} {
		if rule, err := netproxy.ParseRule(text, netproxy.User); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(rule)
		}
	}
	// Output:
	// api.example.com
	// example.com:22
	// *.co.uk covers a whole public suffix, under which anyone can have a name
}
