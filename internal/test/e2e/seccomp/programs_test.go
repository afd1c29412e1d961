package seccomp_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

const pythonWork = `
import asyncio, multiprocessing, shutil, socket, sqlite3, ssl, subprocess, tempfile

async def serve():
    async def answer(reader, writer):
        writer.write(b"served")
        writer.close()
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
    return (await reader.read()).decode()

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, multiprocessing.Pool(2) as pool:
        shutil.copy2(__file__, directory)
        sqlite3.connect(directory + "/db").execute("create table t (a)")
        ssl.create_default_context()
        socket.if_nameindex()
        print(asyncio.run(serve()), sum(pool.map(abs, [-1, -2])), subprocess.check_output(["echo", "child"], text=True), end="")
`

const nodeWork = `
const { execSync } = require("child_process"), fs = require("fs"), http = require("http"), { once } = require("events");
const { Worker } = require("worker_threads");
(async () => {
  const watcher = fs.watch("/tmp");
  await Promise.all([once(watcher, "change"), fs.promises.copyFile(__filename, "/tmp/copy")]);
  require("os").networkInterfaces();
  const server = http.createServer((_, response) => response.end("served")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const response = await fetch("http://127.0.0.1:" + server.address().port);
  const [sum] = await once(new Worker("require('worker_threads').parentPort.postMessage(1 + 2)", { eval: true }), "message");
  console.log(await response.text(), sum, execSync("echo child").toString().trim());
  process.exit();
})();
`

func TestStrictRunsRealPrograms(t *testing.T) {
	for _, c := range []struct{ program, script, stdout string }{
		{"sh", `cd /tmp; mkdir a; echo text >a/f; cp -a a b; tar czf t b; mkfifo p; tar xzOf t >p & sort <p; wait
			ls -lR >/dev/null; find . -name f | xargs rm; timeout 60 sleep 0.01`, "text\n"},
		{"python3", "python3 work.py", "served 3 child\n"},
		{"node", "node work.js", "served 3 child\n"},
		{"npm", `export npm_config_loglevel=error npm_config_update_notifier=false; npm pack ./dependency >/dev/null
			npm install --offline --no-audit --foreground-scripts ./dependency-1.0.0.tgz | grep -x built`, "built\n"},
		{"git", `cd /tmp; git init -q -b main a; cd a; echo text >f; git add f
			git -c user.name=test -c user.email=test@example.test commit -qm first; git gc -q; git clone -q file:///tmp/a ../b; cat ../b/f`, "text\n"},
	} {
		t.Run(c.program, func(t *testing.T) {
			testbed.Need(t, c.program)
			testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
				bed.Write("work.py", pythonWork)
				bed.Write("work.js", nodeWork)
				bed.Write("package.json", "{}")
				bed.Write("dependency/package.json", `{"name": "dependency", "version": "1.0.0", "scripts": {"postinstall": "echo built"}}`)
				bed.Sandboxed("set -e; "+c.script, "--seccomp", "strict").OK().Prints(c.stdout).Silent()
			})
		})
	}
}
