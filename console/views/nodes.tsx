import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Invitation, Phone } from "../../src/kernel/net/http-phone.js";
import type { Nodes as Mesh, PairingCode } from "../../src/web/routes/schemas.js";
import { ask } from "../actions.js";
import { api, useData } from "../api.js";
import { ago, count, duration } from "../format.js";
import { Await, Badge, Button, Dialog, Empty, Form, List, Row, Tabs } from "../ui.js";

type Invited = Invitation & { qr: boolean[][] };

const POLL_MS = 3000;
const facts = (...parts: unknown[]): string => parts.filter(Boolean).join(" · ");

function Revoke({ name, path, after }: { name: string; path: string; after(): void }): JSX.Element {
  const revoke = async (): Promise<void> => {
    if (await ask(`Revoke ${name}?`, "It is cut off at once, and must be paired again to come back.", "Revoke"))
      await api("DELETE", path).then(after);
  };
  return (
    <Button label={`Revoke ${name}`} onClick={revoke}>
      Revoke
    </Button>
  );
}

function Pairing({ hub: { urls, fingerprint, isLoopback } }: { hub: NonNullable<Mesh["hub"]> }): JSX.Element {
  const [code, setCode] = useState<PairingCode>();
  const settings = Object.entries({ HUB_URL: `'${urls[0]}'`, HUB_FINGERPRINT: fingerprint, HUB_TOKEN: code?.code });
  return (
    <div class="row wrap">
      <p class="muted grow">This hub is at {urls.join(", ")}</p>
      <Button icon="add" look="primary" onClick={() => api<PairingCode>("POST", "nodes/code", {}).then(setCode)}>
        Pair a node
      </Button>
      {code && (
        <Dialog title="Pair a node" onClose={() => setCode(undefined)}>
          <p class="muted">Run this on the other board. The code works once, within {duration(code.lastsS * 1000)}.</p>
          <pre>{settings.map(([name, value]) => value && `mote config set ${name} ${value}\n`)}mote run</pre>
          {isLoopback && (
            <p class="note warn">Only this machine can reach the hub. Set WS_HOST to 0.0.0.0 to let others in.</p>
          )}
        </Dialog>
      )}
    </div>
  );
}

const presence = (online: boolean): JSX.Element => <Badge word={online ? "online" : "offline"} />;

function Applicant({ node, reload }: { node: Mesh["pending"][number]; reload(): void }): JSX.Element {
  const { requestId, id, name, address } = node;
  return (
    <Row
      icon="bell"
      tone="warn"
      title={`${name} wants to join`}
      detail={facts(address, `Compare its id with “mote nodes” on that board: ${id}`)}
    >
      <Button label={`Turn away ${name}`} onClick={() => api("DELETE", `nodes/${encodeURIComponent(id)}`).then(reload)}>
        Turn away
      </Button>
      <Button
        label={`Approve ${name}`}
        look="primary"
        onClick={() => api("POST", `nodes/${encodeURIComponent(requestId)}/approve`, {}).then(reload)}
      >
        Approve
      </Button>
    </Row>
  );
}

function Boards(): JSX.Element {
  const mesh = useData<Mesh>("nodes", [], POLL_MS);
  const rowsOf = ({ pending, nodes, self, agents = [] }: Mesh): JSX.Element[] => [
    ...pending.map((node) => <Applicant key={node.requestId} node={node} reload={mesh.reload} />),
    ...nodes.map(({ id, name, kind, area, online, devices = 0, tools = [], address, leftBecause }) => (
      <Row
        key={id}
        icon="nodes"
        tone={online ? "good" : "plain"}
        title={name}
        detail={facts(kind, area, address, count(devices, "device"), count(tools.length, "tool"), leftBecause)}
      >
        {presence(online)}
        <Revoke name={name} path={`nodes/${encodeURIComponent(id)}`} after={mesh.reload} />
      </Row>
    )),
    ...(self
      ? [
          <Row
            key="self"
            icon="devices"
            title={`This board is ${self.name}`}
            detail={facts(`A node of ${self.hub}`, self.problem)}
          >
            {presence(self.online)}
          </Row>,
        ]
      : []),
    ...agents.map(({ id, name, board, version, devices, online }) => (
      <Row
        key={`fleet ${id}`}
        icon="sensor"
        title={name}
        detail={facts("In the fleet", board, version, count(devices, "device"))}
      >
        {presence(online)}
      </Row>
    )),
  ];
  return (
    <Await of={mesh}>
      {(data) => (
        <>
          {data.hub && <Pairing hub={data.hub} />}
          <List
            rows={rowsOf(data)}
            empty={
              <Empty icon="nodes" title="No nodes yet">
                A small board can lend its pins, devices and tools to this one. {data.noHub}
              </Empty>
            }
          />
        </>
      )}
    </Await>
  );
}

function QrCode({ rows }: { rows: boolean[][] }): JSX.Element {
  const squares = rows.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg class="qr" viewBox={`-4 -4 ${rows.length + 8} ${rows.length + 8}`} role="img" aria-label="QR code of the link">
      <path d={squares.join("")} />
    </svg>
  );
}

function Phones(): JSX.Element {
  const phones = useData<Phone[]>("access");
  const [invited, setInvited] = useState<Invited>();
  const add = async (fields: object): Promise<boolean> => {
    setInvited(await api<Invited>("POST", "access", fields));
    phones.reload();
    return true;
  };
  const row = ({ id, name, role, created }: Phone): JSX.Element => (
    <Row key={id} icon="phone" title={name} detail={`Added ${ago(Date.parse(created))}`}>
      <Badge word={role} tone={role === "owner" ? "violet" : "plain"} />
      <Revoke name={name} path={`access/${id}`} after={phones.reload} />
    </Row>
  );
  const empty = (
    <Empty icon="phone" title="No phones yet">
      Each gets a token of its own, which you can take back.
    </Empty>
  );
  return (
    <>
      <Form action="Add phone" onSubmit={add}>
        <input name="name" aria-label="Name of the phone" placeholder="Whose phone is it?" required />
        <select name="role" aria-label="Role">
          <option value="member">Member: controls the home</option>
          <option value="guest">Guest: only looks</option>
          <option value="owner">Owner: can do everything</option>
        </select>
      </Form>
      <Await of={phones}>{(list) => <List empty={empty} rows={list.map(row)} />}</Await>
      {invited && (
        <Dialog title={`Scan this with ${invited.name}`} onClose={() => setInvited(undefined)}>
          <QrCode rows={invited.qr} />
          <pre>{invited.link}</pre>
          <p class="small">It is shown only this once. Whoever has it is let in as {invited.role}.</p>
          <p class="note warn">{invited.warning}</p>
        </Dialog>
      )}
    </>
  );
}

export const Nodes = ({ part }: { part?: string }): JSX.Element => (
  <Tabs
    title="Nodes"
    about="The boards and phones that are paired with Mote"
    part={part}
    parts={{ boards: Boards, phones: Phones }}
  />
);
