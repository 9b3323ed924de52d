import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import command from "../../src/cli/commands/openapi.js";
import { tidyArguments } from "../../src/toolbox/arguments.js";
import { readApi } from "../../src/toolbox/openapi/api.js";
import { parseDocument } from "../../src/toolbox/openapi/document.js";
import { buildRequest } from "../../src/toolbox/openapi/request.js";
import { toolFor } from "../../src/toolbox/openapi/tool.js";
import { tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";
import { mockSite, toLoopback } from "../support/web.js";

const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const body = (schema, type = "application/json") => ({ required: true, content: { [type]: { schema } } });
const documentOf = (paths, schemas, url = "http://api.test/v1") => ({
  openapi: "3.0.3",
  servers: [{ url }],
  paths,
  components: { schemas },
});
const read = (paths, schemas, access = {}) => readApi("x", documentOf(paths, schemas), access, "x.json");
const build = ({ endpoints: [endpoint] }, args) => buildRequest(endpoint, endpoint.server.url, args);

describe("a request", () => {
  test.each([
    ["query", undefined, undefined, ["a b", "c&"], "/v1/p?v=a%20b&v=c%26"],
    ["query", "form", false, ["a,", "b"], "/v1/p?v=a%2C,b"],
    ["query", "pipeDelimited", false, [1, 2], "/v1/p?v=1%7C2"],
    ["query", "deepObject", true, { a: { b: 1 } }, "/v1/p?v%5Ba%5D%5Bb%5D=1"],
    ["path", undefined, undefined, "a/b?c", "/v1/pa%2Fb%3Fc"],
    ["path", "label", true, [1, 2], "/v1/p.1.2"],
    ["path", "matrix", true, { a: 1, b: 2 }, "/v1/p;a=1;b=2"],
  ])("writes a %s parameter in style %s", (place, style, explode, v, expected) => {
    const parameters = [{ name: "v", in: place, style, explode }];
    const { url } = build(read({ [place === "path" ? "/p{v}" : "/p"]: { parameters, get: {} } }), { v });
    expect(url.pathname + url.search).toBe(expected);
  });

  test("keeps its path, whatever the argument", () => {
    const api = read({ "/a/{v}/b": { get: {} } });
    const unit = fc.constantFrom(".", "..", "/", "\\", "%2e", "?", "#", "x", "\t");
    const property = fc.property(fc.string({ unit, maxLength: 4 }), (v) => {
      let url: URL;
      try {
        url = build(api, { v }).url;
      } catch (error) {
        return error.message.includes("part of the path");
      }
      return decodeURIComponent(/^http:\/\/api\.test\/v1\/a\/([^/?#]+)\/b$/.exec(url.href)[1]) === v;
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });

  test("clears a field of text with a blank, in a PATCH alone", () => {
    const requestBody = body({ properties: { note: { type: "string" }, kind: { type: "string", enum: ["a"] } } });
    const sent = (method) => {
      const api = read({ "/p": { [method]: { requestBody } } });
      return build(api, tidyArguments({ note: "", kind: "" }, api.endpoints[0].schema, 99)).body;
    };
    expect([sent("patch"), sent("post")]).toEqual(['{"note":""}', "{}"]);
  });

  test("sends forms", async () => {
    const form = (type) => read({ "/p": { post: { requestBody: body({ properties: { a: {}, b: {} } }, type) } } });
    const args = { a: "x&y", b: [1, 2] };
    expect(build(form("application/x-www-form-urlencoded"), args).body).toBe("a=x%26y&b=1&b=2");
    const { body: text, headers } = build(form("multipart/form-data"), args);
    expect([...(await new Response(text, { headers }).formData())].join(" ")).toBe("a,x&y b,1 b,2");
  });
});

describe("a document", () => {
  test("gives every operation a valid name of its own, and reports those that are broken", () => {
    const { endpoints, problems } = read({
      "/a": { get: { operationId: "list pets" }, put: { operationId: "list.pets" } },
      "/a/{id}": { get: {}, put: { operationId: "n".repeat(99) }, post: { requestBody: body({ $ref: "b.json#/c" }) } },
    });
    expect(endpoints.map(({ name }) => name).join(" ")).toMatch(/^x_list_pets x_list_pets_\w{6} x_get_a_id \w{64}$/);
    expect(problems).toEqual([expect.stringContaining("x.json: POST /a/{id}: b.json#/c is outside the document")]);
  });

  test("has its schemas merged and enforced", () => {
    const schemas = {
      Base: { required: ["id", "name"], properties: { id: { readOnly: true }, name: { type: "string" } } },
      Pet: {
        allOf: [ref("Base")],
        properties: {
          age: { type: "integer", minimum: 0, exclusiveMinimum: true, nullable: true },
          tag: { oneOf: [{ type: "string", pattern: "^a" }, { type: "boolean" }] },
          mother: ref("Pet"),
        },
      },
    };
    const { input } = toolFor(read({ "/p": { post: { requestBody: body(ref("Pet")) } } }, schemas).endpoints[0]);
    const fits = (more) => input.safeParse({ name: "Rex", ...more }).success;
    expect([{}, { age: null }, { tag: "ab" }, { tag: true }, { mother: { name: "Ma" } }].every(fits)).toBe(true);
    expect([{ name: undefined }, { age: 0 }, { age: 1.5 }, { tag: "b" }, { id: 1 }].filter(fits)).toEqual([]);
  });

  test("cannot explode through references or aliases", async () => {
    const levels = (make) => Array.from({ length: 30 }, (_, n) => make(n));
    const wide = (n) => ({ properties: Object.fromEntries([..."abcdefgh"].map((key) => [key, ref(n + 1)])) });
    for (const level of [wide, (n) => ({ allOf: [ref(n + 1), ref(n + 1)] })]) {
      const { endpoints } = read({ "/p": { post: { requestBody: body(ref(0)) } } }, { ...levels(level), 30: {} });
      expect(JSON.stringify(endpoints[0].schema).length).toBeLessThan(50_000);
    }
    const bomb = `a0: &a0 [x]\n${levels((n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n")}`;
    await expect(parseDocument(Buffer.from(bomb), "b.yaml")).rejects.toThrow(/b\.yaml: Excessive alias/);
  });

  test.each([
    ["K\xfcche", "Küche"],
    ["Odd \x81", "Odd \ufffd"],
  ])("is read though its title %j is not UTF-8", async (bytes, title) => {
    const file = Buffer.from(`openapi: 3.1.0\ninfo:\n  title: ${bytes}\n`, "latin1");
    expect((await parseDocument(file, "a.yaml")).document.info).toEqual({ title });
  });

  test("is trusted only as far as the owner named its server", () => {
    const server = (url, access, get = {}) => {
      const [endpoint] = readApi("x", documentOf({ "/p": { get } }, {}, url), access, "x").endpoints;
      return [endpoint.server.url.href, endpoint.server.isTrusted, endpoint.server.headers];
    };
    const headers = { key: "k" };
    const access = { source: "http://docs.test/a/b.json", headers };
    expect(server("/v2", access)).toEqual(["http://docs.test/v2", true, headers]);
    expect(server("http://api.test", access)).toEqual(["http://api.test/", false, headers]);
    expect(server("/v2", { baseUrl: "http://own.test" })).toEqual(["http://own.test/v2", true, {}]);
    const servers = [{ url: "http://{at}.test", variables: { at: { default: "else" } } }];
    expect(server("/v2", access, { servers })).toEqual(["http://else.test/", false, {}]);
    expect(() => server("/v2", {})).toThrow("Give a BASE_URL");
  });
});

test("a document is added, called, changed and removed while Mote runs", async () => {
  const yaml = `openapi: 3.1.0
servers: [{ url: /api }]
paths:
  /pets/{id}:
    parameters: [{ name: id, in: path, schema: { type: integer } }]
    get: { operationId: getPet }
    delete: { operationId: dropPet }
`;
  const site = await mockSite(({ url, headers }, response) => {
    if (url === "/doc") return response.end(yaml);
    if (url.endsWith("/8")) return void response.destroy();
    return url.endsWith("/7") ? { sent: headers.authorization } : response.writeHead(404).end("no such pet");
  });
  const folder = tempFolder();
  const { call, log } = await startMote({}, { folder, resolve: toLoopback });
  const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => stdout.mockRestore());
  const inputs = { folder, env: {}, overrides: { BOARD: "generic" } };
  const mote = (args, flags = {}) => command({ args, flags, inputs });
  const at = (file) => join(folder, "openapi", file);
  mkdirSync(at(""));
  writeFileSync(at("bad.yaml"), "openapi: 3.0.0\npaths: [");

  await mote(["add", "pets", `${site.url}/doc`], { header: ["Authorization: Bearer s3cret"] });
  expect(site.seen[0].headers.authorization).toBeUndefined();
  expect(statSync(at("pets.access")).mode & 0o777).toBe(0o600);
  const text = '{"sent":"********"}';
  expect(await call("pets_getPet", { id: "7" })).toMatchObject({ outcome: "done", text, untrusted: true });
  expect(site.seen[1]).toMatchObject({ url: "/api/pets/7", headers: { authorization: "Bearer s3cret" } });
  expect(log.join("")).toMatch(/bad\.yaml: .*line 2/);
  expect((await call("pets_getPet", { id: "x" })).outcome).toBe("refused");
  expect((await call("pets_dropPet", { id: 7 }, { approve: false })).needsApproval).toBe(true);
  expect(await call("pets_dropPet", { id: 9 })).toMatchObject({
    outcome: "failed",
    text: expect.stringContaining("404. no such pet"),
  });
  expect((await call("pets_dropPet", { id: 8 })).outcome).toBe("unknown");

  writeFileSync(at("pets.yaml"), yaml.replace("getPet", "show").replace("/api", `"http://other.test:${site.port}"`));
  expect((await call("pets_show", { id: 7 })).text).toContain("WEB_ALLOW_PRIVATE");
  rmSync(at("bad.yaml"));
  await mote(["remove", "pets"]);
  expect(stdout).toHaveBeenLastCalledWith("Removed pets.\n");
  expect(readdirSync(at(""))).toEqual([]);
  expect((await call("pets_show", { id: 7 })).text).toContain("There is no tool");
});
