// The least that a command can cost: request, synced journal line, device command, its echo, reply.
import { fdatasyncSync, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import mqtt from "mqtt";

const [url = "", journalPath = ""] = process.argv.slice(2);
const journal = openSync(journalPath, "a");
const client = await mqtt.connectAsync(url, { protocolVersion: 5 });
if (client.stream instanceof Socket) client.stream.setNoDelay(true);

/** @type {{ topic: string, id: string } | undefined} */
let waiting;

client.on("message", (topic, payload) => {
  if (topic === "bare/in") {
    const { content, id } = JSON.parse(payload.toString());
    const [, , verb, , , , number] = ` ${content}`.split(" ");
    writeSync(journal, `${JSON.stringify({ at: Date.now(), content })}\n`);
    fdatasyncSync(journal);
    waiting = { topic: `bare/lamp/${number}`, id };
    client.publish(`${waiting.topic}/set`, JSON.stringify({ state: verb?.toUpperCase() }));
  } else if (topic === waiting?.topic) {
    const frame = { type: "response", content: "Turned it.", id: waiting.id };
    client.publish("bare/out", JSON.stringify(frame), { qos: 1 });
  }
});
await client.subscribeAsync({ "bare/in": { qos: 1 }, "bare/lamp/+": { qos: 0 } });
console.log("ready");
