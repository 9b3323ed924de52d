// The least that a hub can be: each frame of one WebSocket goes to the other, unread. It prints its port.
const { WebSocketServer } = require("ws");

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }, () => {
  console.log(/** @type {import("node:net").AddressInfo} */ (server.address()).port.toString());
});

server.on("connection", (ws) => {
  ws.on("message", (data, binary) => {
    for (const other of server.clients) if (other !== ws) other.send(data, { binary });
  });
});
