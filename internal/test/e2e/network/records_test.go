package network

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// serveCluster is a name server that gives every name the SRV and TXT records of a MongoDB cluster. It returns the
// names that it is asked about.
func serveCluster(t *testing.T) *sync.Map {
	conn, err := net.ListenPacket("udp", netlab.Address+":53")
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	records := map[dnsmessage.Type]dnsmessage.ResourceBody{
		dnsmessage.TypeSRV: &dnsmessage.SRVResource{Port: 27017, Target: dnsmessage.MustNewName(allowed + ".")},
		dnsmessage.TypeTXT: &dnsmessage.TXTResource{TXT: []string{"replicaSet=shard-0"}},
	}
	var asked sync.Map
	go func() {
		for buffer := make([]byte, 512); ; {
			var message dnsmessage.Message
			n, client, err := conn.ReadFrom(buffer)
			if err != nil || message.Unpack(buffer[:n]) != nil {
				return
			}
			question := message.Questions[0]
			asked.Store(question.Name.String(), true)
			message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
			if body, found := records[question.Type]; found {
				message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: body}}
			}
			packed, _ := message.Pack()
			_, _ = conn.WriteTo(packed, client)
		}
	}()
	return &asked
}

func TestMongoDBsDriverFromTheRegistryFindsItsCluster(t *testing.T) {
	testbed.Need(t, "npm")
	driver := testbed.Installed(t, "npm install --prefix . --no-audit --no-fund mongodb@6.20.0")
	if !netlab.Enter(t) {
		return
	}
	asked := serveCluster(t)
	var greetings atomic.Int32
	netlab.Serve(netlab.Listen(t, netlab.Address+":27017"), func(conn net.Conn) {
		message := make([]byte, 4096)
		if n, _ := conn.Read(message); strings.Contains(string(message[:n]), "admin.$cmd") {
			greetings.Add(1)
		}
	})
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("connect.js", `const client = new (require("`+driver+`/node_modules/mongodb").MongoClient)(process.argv[2] + "/?tls=false")
			client.on("serverHeartbeatFailed", event => { console.log(event.connectionId, client.options.replicaSet); process.exit() })
			client.connect()`)
		flags := []string{"--ro", driver, "--domain", "cluster.example.test", "--domain", allowed + ":27017"}
		greetings.Store(0)
		bed.Sandboxed("node connect.js mongodb+srv://cluster.example.test", flags...).OK().Prints(allowed + ":27017 shard-0\n")
		if greetings.Load() == 0 {
			t.Error("the driver did not reach the server")
		}

		asked.Clear()
		const leak, query = "node connect.js mongodb+srv://secret.example.test", "_mongodb._tcp.secret.example.test."
		bed.Sandboxed(leak, flags...).Fails().Says("--domain secret.example.test")
		_, leaked := asked.Load(query)
		bed.Sh(leak).OK()
		if _, seen := asked.Load(query); leaked || !seen {
			t.Errorf("the name server saw the query from the sandbox: %t; with no sandbox: %t", leaked, seen)
		}
	})
}
