import type { MeshParts } from "../parts.js";
import { Borrowing } from "./borrowing.js";
import { lendDevices } from "./devices.js";
import { forwardedChat } from "./forwarded-chat.js";
import { MeshNode } from "./node.js";

export interface RunningNode {
  node: MeshNode;
  borrowing: Borrowing;
  stop(): void;
}

export function startNode(parts: MeshParts): RunningNode {
  const node = new MeshNode(parts);
  const borrowing = new Borrowing(parts, () => node.state());
  node.start([lendDevices(parts), forwardedChat(parts), borrowing]);
  return { node, borrowing, stop: () => node.stop() };
}
