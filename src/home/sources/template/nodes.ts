import type { Operator } from "./operators.js";
import { fail, isDict, isList, isTruthy, print, reserve, type Value } from "./value.js";

export type Variables = Readonly<Record<string, Value>>;

/** One run of a template. */
interface Scope {
  variables: Variables;
  assigned?: Map<string, Value>;
  stepsLeft: number;
}

/** A compiled piece of a template. They are all made here, so that none holds on to the parser. */
export type Node = (scope: Scope) => Value;

export const STEPS_MAX = 200_000;
const CHARS_PER_STEP = 8;
const VALUE_DEPTH_MAX = 64;

/** Charges for a value by its full size, so that doubling one again and again runs out of steps, not of memory. */
function charge(scope: Scope, value: Value, depth = 0): void {
  scope.stepsLeft -= 1 + (typeof value === "string" ? value.length / CHARS_PER_STEP : 0);
  if (scope.stepsLeft < 0) fail(`it takes more than ${STEPS_MAX} steps`);
  if (depth > VALUE_DEPTH_MAX) fail(`it builds a value more than ${VALUE_DEPTH_MAX} levels deep`);
  if (typeof value === "string") reserve(value.length);
  else if (isList(value)) for (const item of value) charge(scope, item, depth + 1);
  else if (isDict(value)) for (const pair of value) charge(scope, pair, depth);
}

export function constant(value: Value): Node {
  return () => value;
}

export function variable(name: string): Node {
  return ({ assigned, variables }) => {
    if (assigned?.has(name)) return assigned.get(name);
    return Object.hasOwn(variables, name) ? variables[name] : undefined;
  };
}

export function assignment(name: string, value: Node): Node {
  return (scope) => {
    scope.assigned = (scope.assigned ?? new Map()).set(name, value(scope));
    return undefined;
  };
}

/** Calls `run` with the values of `inputs`, and charges for what goes in and what comes out. */
export function apply(run: (...values: Value[]) => Value, ...inputs: Node[]): Node {
  return (scope) => {
    const values = inputs.map((input) => input(scope));
    charge(scope, values);
    const result = run(...values);
    charge(scope, result);
    return result;
  };
}

/** Like `apply` for a look-up, which is free when it is by name: a path into a large message stays cheap. */
export function access(run: Operator, whole: Node, key: Node): Node {
  return (scope) => {
    const [inside, name] = [whole(scope), key(scope)];
    if (typeof name !== "string" && !isList(inside)) charge(scope, inside);
    return run(inside, name);
  };
}

export function choice(condition: Node, ifTrue: Node, ifFalse: Node): Node {
  return (scope) => (isTruthy(condition(scope)) ? ifTrue : ifFalse)(scope);
}

/** `a or b` and `a and b`, which yield one of their operands. */
export function shortCircuit(stopsOn: boolean, first: Node, second: Node): Node {
  return (scope) => {
    const value = first(scope);
    return isTruthy(value) === stopsOn ? value : second(scope);
  };
}

/** `a < b < c`, where each operand is evaluated at most once. */
export function comparisons(first: Node, rest: readonly [Operator, Node][]): Node {
  return (scope) => {
    let left = first(scope);
    return rest.every(([holds, operand]) => {
      const pair = [left, operand(scope)] as const;
      charge(scope, pair);
      left = pair[1];
      return holds(...pair);
    });
  };
}

const printAll = (...values: Value[]): string => values.map(print).join("");

export function output(parts: Node[]): Node {
  return apply(printAll, ...parts);
}
