/** Files, pages and the arguments of tools. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withName, withoutName } from "../../../src/kernel/config/json-edit.js";
import { parseValue, type SymbolName } from "../../../src/kernel/config/kconfig.js";
import { MoteError } from "../../../src/kernel/errors.js";
import { isTooDeep, parseJson } from "../../../src/kernel/json.js";
import { parseUserJson } from "../../../src/kernel/storage/user-file.js";
import { decodeText } from "../../../src/kernel/text.js";
import { SchemaGrammar } from "../../../src/llm/local/schema-grammar.js";
import { passagesOf } from "../../../src/memory/knowledge/reading/passages.js";
import { readText } from "../../../src/memory/knowledge/reading/text.js";
import { spansOf, writtenAt } from "../../../src/memory/notes/markdown.js";
import { readRole } from "../../../src/tasks/planned/agents/role-file.js";
import { checkWhen } from "../../../src/tasks/time/when.js";
import { readApi } from "../../../src/toolbox/openapi/api.js";
import { parseDocument } from "../../../src/toolbox/openapi/document.js";
import { readDeclaration } from "../../../src/toolbox/sandbox/declaration.js";
import { parseSkill } from "../../../src/toolbox/skills/format.js";
import { calculate } from "../../../tools/arithmetic/evaluate.js";
import { splitTerse } from "../../../tools/board/wifi.js";
import { withoutSecrets } from "../../../tools/music/library.js";
import { commandLine } from "../../../tools/shell/policy.js";
import { splitWords } from "../../../tools/shell/words.js";
import { readHtml } from "../../../tools/web/html.js";
import { bytesOf, json, KB, type Rig, type Targets } from "./target.js";

const MARKDOWN = [
  "---\nname: boiler\ndescription: Heats\ntools: [read_file]\n---\n# Boiler\n\nPress **reset** [here](a.md).\n",
  "Title\n=====\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```sh\nls\n```\n> 1. One <b>two</b>\n",
  "## Keys:\n- The key is in the shed <!-- mote 2030-01-15T12:00:00Z cli -->\n  and more\n",
];
const SCHEMA = {
  type: "object",
  required: ["a"],
  properties: {
    a: { type: "array", items: { enum: ["x", 1] }, maxItems: 3 },
    b: { anyOf: [{ type: "integer", minimum: 0, maximum: 99 }, { $ref: "#/components/schemas/A" }] },
  },
};
const OPERATION = {
  operationId: "putThing",
  summary: "Puts a thing",
  parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
  requestBody: { content: { "application/json": { schema: { allOf: [SCHEMA] } } } },
};
const API = {
  openapi: "3.1.0",
  servers: [{ url: "http://{host}/v1", variables: { host: { default: "api.test" } } }],
  paths: { "/things/{id}": { put: OPERATION } },
  components: { schemas: { A: SCHEMA } },
};
const YAML =
  "openapi: 3.1.0\nservers: [{url: 'http://api.test'}]\npaths:\n  /a: &a\n    get:\n      summary: >\n        A\n  /b: *a\n";
const COMMENTED = '{\n  // Port\n  "WS_PORT": 1, /* and */ "A": ["b\\"", {"c": null}],\n}';
const SETTINGS: SymbolName[] = ["WS_PORT", "WS", "LOG_LEVEL", "MQTT_URL", "SHELL_ALLOW", "LLM_DAILY_COST_MAX"];

const readOpenApi = (path: string) => async (text: string) =>
  readApi("api", (await parseDocument(Buffer.from(text), path)).document, {}, path).problems;

function orRefusal(read: () => unknown): unknown {
  try {
    return read();
  } catch (error) {
    if (error instanceof MoteError) return error.message;
    throw error;
  }
}

function readNotes(content: string): void {
  const spans = spansOf(content);
  for (let at = 0; at < spans.length; at += 3)
    writtenAt(content, spans[at] ?? 0, spans[at + 1] ?? 0, spans[at + 2] ?? 0);
}

export default function documents({ runtime: { config, parts }, folder }: Rig): Targets {
  const shell = { ...config, SHELL_POLICY: "allowlist" as const, SHELL_ALLOW: ["sed", "awk", "grep", "ls", "find"] };
  return {
    "shell words": {
      samples: ["grep -rn 'a b' \"c d\" e\\ f", "sed -n -e s/a/b/ x.txt", "awk '{print $1}' a/b", "find . -name=x"],
      sizeMax: 32 * KB,
      cost: 3,
      read: (command) => [splitWords(command), commandLine(command, shell, parts.workspace)],
    },
    arithmetic: {
      samples: ["(1+2)*3^4/5", "15% of 1,200", "twenty point five divided by a third", "sqrt(2)+5!", "add 1, 2 and 3"],
      sizeMax: 1000,
      read: calculate,
    },
    "HTML and feeds": {
      samples: [
        '<!doctype html><title>A &amp; B</title><script>x</script><main><h1>T</h1><p>a <a href="/b">c</a><br></main>',
        "<ul><li>a<ol><li>b</ol></ul><table><tr><td>1<td>2</table><pre> x\n</pre><!-- c --><img alt=z>&#x41;",
        '<?xml version="1.0"?><rss><channel><item><title><![CDATA[a]]></title></item></channel></rss>',
      ],
      sizeMax: 2048 * KB,
      read: readHtml,
    },
    documents: {
      samples: MARKDOWN,
      sizeMax: 8192 * KB,
      read: (text) => void [true, false].map((isMarkdown) => passagesOf(readText(text, isMarkdown).blocks)),
    },
    "note files": { samples: MARKDOWN, sizeMax: 8192 * KB, read: readNotes },
    skills: { samples: MARKDOWN, sizeMax: 128 * KB, read: (text) => parseSkill(text, "SKILL.md") },
    "role files": {
      samples: json({ name: "cook", system_prompt: "Cook.", tools: ["read_file"], limits: { max_steps: "3" } }),
      sizeMax: 1024 * KB,
      read(text) {
        writeFileSync(join(folder, "role.json"), text);
        return readRole(join(folder, "role.json"));
      },
    },
    "OpenAPI in JSON": { samples: json(API), sizeMax: 8192 * KB, read: readOpenApi("api.json") },
    "OpenAPI in YAML": { samples: [YAML], sizeMax: 1024 * KB, read: readOpenApi("api.yaml") },
    "schemas of tools": {
      samples: json(
        ...[SCHEMA, { a: "string? the city", b: ["x"] }].map((input) => ({ description: "Does it", input })),
      ),
      sizeMax: 16 * KB,
      read(text) {
        const { input } = (parseJson(text) ?? {}) as { input?: unknown };
        return [isTooDeep(input) || new SchemaGrammar().value(input), readDeclaration(text, "a.js", "a").description];
      },
    },
    "users' JSON": {
      samples: [COMMENTED, ...json(SCHEMA)],
      sizeMax: 1024 * KB,
      read: (text) => parseUserJson(text, "a.json").then(Object.keys),
    },
    "edits of settings": {
      samples: [COMMENTED],
      sizeMax: 16 * KB,
      read: (text) => parseUserJson(text, "a.json").then(() => withoutName(withName(text, "B", 1), "A").length),
    },
    encodings: {
      samples: ["\xff\xfea\0", "\xfe\xff\0a", "\xef\xbb\xbfa"],
      sizeMax: 1024 * KB,
      read: (input) => decodeText(bytesOf(input)),
    },
    "values of settings": {
      samples: ["12", "true", "warn", "mqtt://u:p@host:1", "a, b", '["a"]', "0.5"],
      sizeMax: 32 * KB,
      read: (raw) => SETTINGS.map((name) => orRefusal(() => parseValue(name, raw, "here"))),
    },
    "cron lines": {
      samples: ["*/15 6-9 1,15 jan mon-fri", "0 0 29 2 *", "@daily"],
      sizeMax: 200,
      read: (cron) => checkWhen({ cron }, config, Date.UTC(2030, 0, 15)),
    },
    "output of programs": {
      samples: ["*:Home\\:Net:70:WPA2", "http://user:secret@radio.test/a?b"],
      sizeMax: 64 * KB,
      read: (line) => [splitTerse(line), withoutSecrets(line)],
    },
  };
}
