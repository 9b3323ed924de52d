import { WebSocketServer } from "ws";
import { refuseUpgrade, type UpgradeHandler } from "../../kernel/net/http-port.js";
import { FRAME_BYTES_MAX } from "../link.js";
import { SocketWire } from "../wire.js";
import type { Lobby } from "./lobby.js";

/** Turns the upgrades that carry no owner's token into wires. */
export function door(lobby: Lobby): UpgradeHandler {
  // Left to answer pings itself, `ws` ends a flood of them with no reason that the log could give.
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    autoPong: false,
    maxPayload: FRAME_BYTES_MAX,
  });
  return (request, socket, head) => {
    // No node sends one, so this is a chat client with the wrong token, and a challenge would only puzzle it.
    if (/^Bearer\b/i.test(request.headers.authorization ?? "")) {
      return refuseUpgrade(request, socket, 401, "Send the header Authorization: Bearer, followed by WS_TOKEN.");
    }
    const address = request.socket.remoteAddress?.replace(/^::ffff:/, "") ?? "an unknown address";
    server.handleUpgrade(request, socket, head, (ws) => {
      ws.on("ping", (data) => ws.pong(data));
      const wire = new SocketWire(ws, socket);
      const meter = (chunk: Buffer): void => {
        if (!lobby.meter(wire, chunk.length)) socket.off("data", meter);
      };
      lobby.enter(wire, address);
      socket.on("data", meter);
    });
  };
}
