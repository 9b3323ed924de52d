import * as z from "zod/mini";
import { MOTE } from "../../toolbox/mcp/implementation.js";
import { loginSchema } from "../access/login.js";
import type { Route } from "../route.js";
import { errorSchema, eventsSchema } from "./schemas.js";

type Json = Record<string, unknown>;

const JSON_TYPE = "application/json";

function schemaOf(schema: z.core.$ZodType, io: "input" | "output" = "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: "any" });
  return rest;
}

/** A route's one input is split into the parts of its path, and its query or body. */
function requestOf({ method, path, input, consumes }: Route): Json {
  const { properties = {}, required = [], ...rest } = input ? schemaOf(input, "input") : {};
  const placeOf = (name: string): string =>
    path.includes(`{${name}}`) ? "path" : /^P/.test(method) && !consumes ? "body" : "query";
  const fields = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: placeOf(name),
    required: required.includes(name),
    schema,
  }));
  const parameters = fields.filter((field) => field.in !== "body");
  const body = fields.filter((field) => field.in === "body");
  if (consumes) return { parameters, requestBody: { required: true, content: { [consumes]: {} } } };
  if (body.length === 0) return { parameters };
  const needed = required.filter((name) => placeOf(name) === "body");
  const schema = {
    ...rest,
    properties: Object.fromEntries(body.map(({ name, schema }) => [name, schema])),
    required: needed,
  };
  return { parameters, requestBody: { required: needed.length > 0, content: { [JSON_TYPE]: { schema } } } };
}

function operationOf(route: Route): Json {
  const { method, path, summary, role, output, produces } = route;
  const content = {
    ...(output && { [JSON_TYPE]: { schema: schemaOf(output) } }),
    ...(produces && { [produces]: { schema: { type: "string" } } }),
  };
  const success = output || produces ? { 200: { description: "Done", content } } : { 204: { description: "Done" } };
  return {
    operationId: `${method}${path.replace(/^\/api/, "")}`.toLowerCase().replace(/\W+/g, "_").replace(/_$/, ""),
    summary,
    description: `The least role that may use it is ${role}.`,
    ...requestOf(route),
    // The gate has read this body before the route runs.
    ...(method === "POST" &&
      path === "/api/session" && { security: [], ...requestOf({ ...route, input: loginSchema, consumes: undefined }) }),
    responses: { ...success, default: { $ref: "#/components/responses/Error" } },
  };
}

export function describeApi(routes: readonly Route[], cookieName: string): Json {
  const paths: Record<string, Json> = {};
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  return {
    openapi: "3.1.0",
    info: { title: "Mote", version: MOTE.version },
    servers: [{ url: "/" }],
    security: [{ token: [] }, { cookie: [] }],
    paths,
    components: {
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "WS_TOKEN, or the token of a phone" },
        cookie: { type: "apiKey", in: "cookie", name: cookieName, description: "Set by POST /api/session" },
      },
      schemas: { Events: { description: "The data of each event of /api/events", ...schemaOf(eventsSchema) } },
      responses: {
        Error: { description: "The cause and the fix", content: { [JSON_TYPE]: { schema: schemaOf(errorSchema) } } },
      },
    },
  };
}
