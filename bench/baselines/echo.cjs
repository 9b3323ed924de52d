// The least that a node can be: it sends each frame back, unread.
const { WebSocket } = require("ws");

const ws = new WebSocket(process.argv[2] ?? "");
ws.on("open", () => console.log("ready"));
ws.on("message", (data, binary) => ws.send(data, { binary }));
