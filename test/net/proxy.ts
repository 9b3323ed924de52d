import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A way to a broker that can go silent. `hangUpOn` sees the first bytes of each connection. */
export async function testProxy(broker, hangUpOn = () => false) {
  const sockets = new Set();
  const proxy = { url: "", silent: false, connections: 0 };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: broker.port, host: "127.0.0.1", noDelay: true });
    proxy.connections++;
    proxy.inject = (bytes) => new Promise((sent) => near.write(bytes, sent));
    near.once("data", (chunk) => hangUpOn(chunk) && near.destroy());
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("data", (chunk) => proxy.silent || from.destroyed || to.write(chunk));
      from.on("error", () => {}).on("close", () => to.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  proxy.url = `mqtt://127.0.0.1:${server.address().port}`;
  return proxy;
}
