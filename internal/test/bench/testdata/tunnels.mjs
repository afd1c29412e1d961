// Opens every tunnel, half by each door, and then has each echo its own random bytes.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";

const [host, port, count, size] = process.argv.slice(2);
const proxy = new URL(process.env.HTTPS_PROXY);

async function open(_, index) {
  const socket = index % 2 ? connect(port, host) : connect(proxy.port, proxy.hostname);
  if (index % 2 === 0) {
    socket.write(`CONNECT ${host}:${port} HTTP/1.1\r\n\r\n`);
    await once(socket, "data");
  }
  socket.write("\0");
  await once(socket, "data");
  return socket;
}

async function echoesAll(socket) {
  const sent = randomBytes(Number(size));
  let offset = 0;
  let intact = true;
  socket.on("data", (chunk) => (intact &&= chunk.equals(sent.subarray(offset, (offset += chunk.length)))));
  socket.end(sent);
  await once(socket, "close");
  return intact && offset === sent.length;
}

console.log("ready");
await once(process.stdin, "data");
const sockets = await Promise.all(Array.from({ length: Number(count) }, open));
console.log((await Promise.all(sockets.map(echoesAll))).filter(Boolean).length);
await once(process.stdin, "end");
