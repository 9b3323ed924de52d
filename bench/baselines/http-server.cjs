// The least that a Node service can be. Plain CommonJS, so that no loader adds to its memory or its start.
const { createServer } = require("node:http");

createServer((_request, response) => response.end("ok")).listen(Number(process.env.MOTE_WS_PORT), "127.0.0.1");
