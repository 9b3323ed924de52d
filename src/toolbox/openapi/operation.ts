import { clip } from "../../kernel/text.js";
import { fault, itemsOf, type Json, lineOf, recordOf, resolved } from "./document.js";
import { plainSchema } from "./schema.js";

const USUAL_STYLES = new Map(Object.entries({ path: "simple", header: "simple", query: "form", cookie: "form" }));
/** Mote sets these itself, or the owner does. */
const OWN_HEADER =
  /^(accept(-encoding)?|authorization|connection|content-(type|length)|host|transfer-encoding|upgrade|proxy-.*)$/i;
const PARAMETERS_MAX = 200;
const PARAMETER_NODES_MIN = 8;
/** Best first. */
const BODY_TYPES = [/[/+]json\b|^(\*|application)\/\*/, /x-www-form-urlencoded/, /^multipart\/form-data/, /^text\//];

export interface Encoding {
  style: string;
  explode: boolean;
}

export interface Parameter extends Encoding {
  name: string;
  place: string;
  /** Its name among the tool's arguments. */
  argument: string;
  isJson: boolean;
}

export interface Body {
  type: string;
  isRequired: boolean;
  /** The arguments that are its fields. When absent, it is the one argument `body`. */
  fields?: string[];
  /** The fields that it needs if it is sent at all. */
  needs: string[];
  encodings: Map<string, Encoding>;
}

/** All that a call needs, so that the document itself can be let go. */
export interface Operation {
  method: string;
  path: string;
  parameters: Parameter[];
  body?: Body;
  /** Of the tool's arguments. */
  schema: Json;
}

export interface Source {
  document: Json;
  method: string;
  path: string;
  item: Json;
  spec: Json;
  nodesMax: number;
  /** The parameters that the owner has given a value, as "header x-key". */
  preset: string[];
}

interface Arguments {
  properties: Map<string, Json>;
  required: string[];
}

function encodingOf({ style, explode }: Json, usual: string): Encoding {
  const chosen = typeof style === "string" ? style : usual;
  return { style: chosen, explode: typeof explode === "boolean" ? explode : chosen === "form" };
}

/** The operation's own replace those of its path. A `{name}` that nobody declares is text. */
function declaredParameters({ document, path, item, spec, preset }: Source): Json[] {
  const implied = [...path.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => ({
    name,
    in: "path",
    schema: { type: "string" },
  }));
  const all = [...implied, ...itemsOf(item.parameters), ...itemsOf(spec.parameters)];
  if (all.length > PARAMETERS_MAX) throw fault(`it has more than ${PARAMETERS_MAX} parameters`);
  const declared = new Map<string, Json>();
  for (const parameter of all.map((each) => resolved(document, each))) {
    const { name, in: place } = parameter;
    if (typeof name !== "string" || typeof place !== "string" || !USUAL_STYLES.has(place)) {
      throw fault('a parameter needs a "name", and an "in" of path, query, header or cookie');
    }
    const key = `${place} ${place === "header" ? name.toLowerCase() : name}`;
    const isIdle = place === "header" ? OWN_HEADER.test(name) : place === "path" && !path.includes(`{${name}}`);
    if (!isIdle && !preset.includes(key)) declared.set(key, parameter);
  }
  return [...declared.values()];
}

function readParameters(source: Source, { properties, required }: Arguments): Parameter[] {
  return declaredParameters(source).map((parameter, _, { length }) => {
    const [name, place] = [String(parameter.name), String(parameter.in)];
    const argument = properties.has(name) || (name === "body" && source.spec.requestBody) ? `${place}_${name}` : name;
    const [[type = "", media] = []] = Object.entries(recordOf(parameter.content));
    const nodesMax = Math.max(PARAMETER_NODES_MIN, source.nodesMax / length);
    const schema = plainSchema(source.document, parameter.schema ?? recordOf(media).schema, nodesMax);
    const description = [lineOf(parameter.description), schema.description].filter(Boolean).join(" ");
    properties.set(argument, description ? { ...schema, description } : schema);
    if (place === "path" || parameter.required === true) required.push(argument);
    const encoding = encodingOf(parameter, USUAL_STYLES.get(place) ?? "form");
    return { name, place, argument, isJson: type.includes("json"), ...encoding };
  });
}

/** The toolbox drops a blank argument unless its schema says outright that it may be blank. */
function clearable(field: Json): Json {
  const isFreeText = [field.type].flat().includes("string") && !field.enum && !field.pattern;
  return isFreeText ? { minLength: 0, ...field } : field;
}

function readBody({ document, method, spec, nodesMax }: Source, { properties, required }: Arguments): Body | undefined {
  const body = resolved(document, spec.requestBody);
  const types = Object.keys(recordOf(body.content));
  if (types.length === 0 || method === "GET" || method === "HEAD") return undefined;
  const [type] = BODY_TYPES.flatMap((pattern) => types.filter((each) => pattern.test(each)));
  if (!type) throw fault(`its body is ${clip(types.join(" or "), 100)}, and only JSON, forms and text can be sent`);
  const media = recordOf(recordOf(body.content)[type]);
  const schema = plainSchema(document, media.schema, nodesMax);
  const encodings = Object.entries(recordOf(media.encoding));
  const shared = {
    type: type.includes("*") ? "application/json" : type,
    isRequired: body.required === true,
    encodings: new Map(encodings.map(([name, encoding]) => [name, encodingOf(recordOf(encoding), "form")])),
  };
  const fields = Object.entries(recordOf(schema.properties));
  // Flat arguments are easier for a small model, wherever they lose nothing.
  if (fields.length === 0 || schema.additionalProperties || fields.some(([name]) => properties.has(name))) {
    properties.set("body", schema);
    if (shared.isRequired) required.push("body");
    return { ...shared, needs: [] };
  }
  const needs = itemsOf(schema.required).map(String);
  for (const [name, field] of fields)
    properties.set(name, method === "PATCH" ? clearable(recordOf(field)) : recordOf(field));
  if (shared.isRequired) required.push(...needs);
  return { ...shared, needs, fields: fields.map(([name]) => name) };
}

export function readOperation(source: Source): Operation {
  const { method, path } = source;
  if (!path.startsWith("/")) throw fault("a path must start with /");
  const args: Arguments = { properties: new Map(), required: [] };
  const parameters = readParameters(source, args);
  const body = readBody(source, args);
  const properties = Object.fromEntries(args.properties);
  const schema = { type: "object", properties, required: args.required, additionalProperties: false };
  return { method, path, parameters, body, schema };
}
