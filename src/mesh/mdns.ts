/** DNS-SD over multicast DNS (RFC 6762 and 6763), on IPv4. It loads `multicast-dns`, so reach it by `import()`. */
export { announce } from "./mdns-announce.js";
export { findHub } from "./mdns-find.js";
