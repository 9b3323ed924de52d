import type { Route } from "../route.js";

export const OPENAI_ROUTES: Route[] = [];
