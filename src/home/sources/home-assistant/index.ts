import { jittered } from "../../../kernel/bounds.js";
import type { Cancel } from "../../../kernel/clock.js";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { afterBackOff } from "../../../kernel/net/back-off.js";
import type { RunningSource, SourceContext } from "../source.js";
import { restoreClaim } from "./claims.js";
import { Connection } from "./connection.js";
import { loadEndpoint } from "./endpoint.js";
import { Mirror } from "./mirror.js";

const RETRY_MS_MIN = 500;
const RETRY_MS_MAX = 15_000;
/** Home Assistant shows each failed login to its owner, and may ban an address for them. */
const RETRY_REFUSED_MS = 600_000;
/** A shorter connection does not reset the back-off. */
const STABLE_MS = 10_000;
const OUTAGE = "Home Assistant is not connected.";

export default function startHomeAssistant(context: SourceContext): RunningSource {
  const { config, clock, sink, status } = context;
  const claim = restoreClaim(context);
  const given = new Set<string>();
  let connection: Connection | undefined;
  let cancelRetry: Cancel | undefined;
  let retryMs = RETRY_MS_MIN;
  let isStopped = false;

  function retryAfter(reason: MoteError, lastedMs: number): void {
    if (isStopped) return;
    status.down(reason.message);
    for (const id of given) sink.setAvailable(id, false, OUTAGE);
    if (lastedMs >= STABLE_MS) retryMs = RETRY_MS_MIN;
    const [delayMs, network] = reason.code === "setting" ? [RETRY_REFUSED_MS] : [retryMs, context.network];
    retryMs = Math.min(2 * retryMs, RETRY_MS_MAX);
    const waitMs = jittered(delayMs);
    cancelRetry = afterBackOff({ clock, network, url: config.HA_URL }, waitMs, (hasReturned) => {
      if (hasReturned) retryMs = RETRY_MS_MIN;
      void connect();
    });
  }

  async function connect(): Promise<void> {
    const startedMs = clock.uptimeMs();
    connection = undefined;
    try {
      const endpoint = loadEndpoint(config);
      connection = new Connection(endpoint, clock);
      void connection.ended.then((reason) => retryAfter(reason, clock.uptimeMs() - startedMs));
      await connection.open();
      await new Mirror(connection, { sink, clock, given, claim }).start();
      status.up(`connected to ${endpoint.address}`);
    } catch (error) {
      const reason = error instanceof MoteError ? error : new MoteError("internal", messageOf(error));
      if (!connection) return retryAfter(reason, 0);
      connection.close(reason);
      await connection.ended;
    }
  }

  return {
    firstAttempt: connect(),
    async notify(name, message) {
      if (!connection) throw new MoteError("unavailable", OUTAGE);
      const [service, domain = "notify"] = name.split(".").reverse();
      await connection.send({ type: "call_service", domain, service, service_data: { message } });
    },
    stop() {
      isStopped = true;
      cancelRetry?.();
      connection?.close(new MoteError("cancelled", "Mote is stopping."));
    },
  };
}
