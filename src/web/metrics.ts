import type { Route } from "./route.js";

export const METRICS_ROUTES: Route[] = [];
